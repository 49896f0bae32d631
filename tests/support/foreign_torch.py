"""Small torch modules, written in the ways that people write them."""

import warnings

import torch
from torch import nn
from torch.nn import functional as F


class Wired(nn.Module):
    """Layers, and a function that joins them."""

    def __init__(self, join, *layers):
        super().__init__()
        self.join, self.layers = join, nn.ModuleList(layers)

    def forward(self, x):
        return self.join(x, *self.layers)


def _residual(x, stem, norm, first, second, head):
    x = stem(x)
    x = x + second(F.relu6(first(F.relu(norm(x)))))
    return head(F.relu(x).mean((2, 3)))


MODULES = {
    "flatten order": lambda: (
        (2, 3, 5),
        nn.Sequential(nn.Conv2d(2, 3, 2), nn.ReLU(), nn.Flatten(), nn.Linear(24, 4)),
    ),
    "view by size": lambda: (
        (1, 13, 9),
        Wired(
            lambda x, conv, head: head(F.relu(F.max_pool2d(conv(x), 2)).view(x.size(0), -1)),
            nn.Conv2d(1, 4, 3, padding=1),
            nn.Linear(96, 9),
        ),
    ),
    "one dimension": lambda: (
        (3, 20),
        nn.Sequential(
            nn.Conv1d(3, 6, 4, padding="same"),
            nn.BatchNorm1d(6),
            nn.ReLU(),
            nn.MaxPool1d(3, 2, ceil_mode=True),
            nn.Conv1d(6, 5, 3, dilation=2),
            nn.AvgPool1d(2),
            nn.Dropout(),
            nn.Flatten(),
            nn.Linear(15, 4),
        ),
    ),
    "time first": lambda: (
        (12, 3),
        Wired(
            lambda x, conv, head: head(conv(x.transpose(1, 2)).permute(0, 2, 1).relu()).amax(1),
            nn.Conv1d(3, 4, 3, stride=2),
            nn.Linear(4, 5),
        ),
    ),
    "separable": lambda: (
        (3, 9, 8),
        nn.Sequential(
            nn.ZeroPad2d((0, 1, 2, 1)),
            nn.Conv2d(3, 6, 3, stride=2, groups=3),
            nn.ReLU6(),
            nn.Conv2d(6, 4, 1, groups=2, bias=False),
            nn.ReLU(),
            nn.BatchNorm2d(4),
            nn.Conv2d(4, 5, 3, padding=1),
            nn.AdaptiveAvgPool2d(1),
        ),
    ),
    "pre-activation residual": lambda: (
        (2, 6, 7),
        Wired(
            _residual,
            nn.Conv2d(2, 4, 3, padding=1),
            nn.BatchNorm2d(4),
            nn.Conv2d(4, 8, 1),
            nn.Conv2d(8, 4, 3, padding=1),
            nn.Linear(4, 3),
        ),
    ),
    "residual from the input": lambda: (
        (3, 4, 5),
        Wired(lambda x, conv: x + conv(x), nn.Conv2d(3, 3, 3, padding=1)),
    ),
    "padded pools": lambda: (
        (2, 9, 10),
        nn.Sequential(
            nn.AvgPool2d(3, 2, 1, ceil_mode=True),
            nn.Conv2d(2, 3, 1, padding=1),
            nn.AvgPool2d(3, 1, 1, count_include_pad=False),
            nn.ZeroPad2d(1),
            nn.MaxPool2d(3, 2, 1),
        ),
    ),
    "normalized input": lambda: (
        (3, 6, 6),
        Wired(
            lambda x, conv: conv((x / 2 - torch.tensor([0.1, 0.2, 0.3]).view(3, 1, 1)) * 3),
            nn.Conv2d(3, 2, 3),
        ),
    ),
    "flat to image": lambda: (
        (10,),
        nn.Sequential(
            nn.BatchNorm1d(10),
            nn.Linear(10, 24),
            nn.ReLU(),
            nn.Unflatten(1, (2, 3, 4)),
            nn.Conv2d(2, 3, 2),
            nn.Flatten(),
            nn.BatchNorm1d(18),
            nn.Linear(18, 2),
        ),
    ),
    "last step": lambda: (
        (2, 9),
        Wired(lambda x, conv, head: head(conv(x)[:, :, -1]), nn.Conv1d(2, 4, 3), nn.Linear(4, 3)),
    ),
}


def build(name):
    """The shape of one input, and the module with batch norms that do something."""
    torch.manual_seed(0)
    shape, module = MODULES[name]()
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            for values in (layer.weight.data, layer.running_var):
                values.uniform_(0.5, 2)
            for values in (layer.bias.data, layer.running_mean):
                values.normal_(0, 0.3)
    return shape, module.eval()


def run(module, inputs):
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        return module(torch.from_numpy(inputs)).numpy()


def save_onnx(module, shape, path, batch=None, **options):
    """Without `batch`, the file's batch size is left open."""
    if batch is None:
        options |= {"input_names": ["x"], "dynamic_axes": {"x": {0: "N"}}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, (torch.zeros(batch or 2, *shape),), path, dynamo=False, **options)
    return path
