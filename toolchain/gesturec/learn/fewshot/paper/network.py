"""The ResNet with FiLM, and the networks that make a task's FiLM parameters."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from gesturec.learn.fewshot.paper.file import BLOCKS, Design

FEATURES = 512
SUMMARY_SIZE = 64
_WIDTHS = (64, 128, 256, FEATURES)
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Block(nn.Module):
    """Its parts are named as in timm's weight files."""

    def __init__(self, source: int, width: int) -> None:
        super().__init__()
        self.width, stride = width, width // source
        self.conv1 = nn.Conv2d(source, width, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.downsample = nn.Sequential()
        if source != width:
            self.downsample.append(nn.Conv2d(source, width, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(width))
        # A block that the starting weights lack begins by changing nothing.
        nn.init.zeros_(self.bn2.weight)

    def forward(self, tensor: Tensor, film: Tensor | None) -> Tensor:
        """`film` is gamma less 1 and beta for the first convolution, then for the second."""

        def modulated(values: Tensor, row: int) -> Tensor:
            return values if film is None else torch.addcmul(film[row + 1], values, 1 + film[row])

        inner = modulated(self.bn1(self.conv1(tensor)), 0).relu()
        return (modulated(self.bn2(self.conv2(inner)), 2) + self.downsample(tensor)).relu()


class ResNet(nn.Module):
    def __init__(self, depth: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, _WIDTHS[0], 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(_WIDTHS[0])
        for stage, (width, count) in enumerate(zip(_WIDTHS, BLOCKS[depth], strict=True)):
            sources = [_WIDTHS[max(stage - 1, 0)]] + [width] * (count - 1)
            self.add_module(f"layer{stage + 1}", nn.ModuleList(Block(s, width) for s in sources))

    def blocks(self) -> Iterator[Block]:
        return (module for module in self.modules() if isinstance(module, Block))

    def forward(self, images: Tensor, film: list[Tensor] | None = None) -> Tensor:
        tensor = functional.max_pool2d(self.bn1(self.conv1(images)).relu(), 3, 2, 1)
        for number, block in enumerate(self.blocks()):
            tensor = block(tensor, film[number] if film else None)
        return tensor.mean(dim=(2, 3))


class Generator(nn.Module):
    """One gamma or beta: a dense layer, then three with skip connections, as in CNAPs."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(SUMMARY_SIZE, width)
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(2))
        self.last = nn.Linear(width, width)
        # Near zero, so that training starts from the pretrained network's own features.
        self.scale = nn.Parameter(0.001 * torch.randn(width))

    def forward(self, summary: Tensor) -> Tensor:
        values = self.first(summary).relu()
        for layer in self.hidden:
            values = (values + layer(values)).relu()
        return self.scale * (values + self.last(values))


class Adapter(nn.Module):
    """The set encoder and the generators: the part that episodes train."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.set_encoder = nn.Sequential()
        for source in (3, *[SUMMARY_SIZE] * 4):
            self.set_encoder.append(nn.Conv2d(source, SUMMARY_SIZE, 3, padding=1, bias=False))
            self.set_encoder.extend([nn.BatchNorm2d(SUMMARY_SIZE), nn.MaxPool2d(2), nn.ReLU()])
        self.generators = nn.ModuleList(Generator(width) for width in widths for _ in range(4))

    def forward(self, summary: Tensor) -> list[Tensor]:
        rows = [generator(summary)[:, None, None] for generator in self.generators]
        return [torch.stack(rows[n : n + 4]) for n in range(0, len(rows), 4)]


class PreGesNet(nn.Module):
    """Takes uint8 pictures: batch, row, column, colour."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        self.resnet = ResNet(design.depth)
        self.adapter = Adapter([b.width for b in self.resnet.blocks()]) if design.film else None

    def summarize(self, support: Tensor) -> Tensor:
        if self.adapter is None:
            return torch.zeros(SUMMARY_SIZE)
        return self.adapter.set_encoder(_standardized(support)).mean(dim=(0, 2, 3))

    def film(self, summary: Tensor) -> list[Tensor]:
        return [] if self.adapter is None else self.adapter(summary)

    def forward(self, pictures: Tensor, film: list[Tensor] | None = None) -> Tensor:
        return self.resnet(_standardized(pictures), film)

    def distances(self, vectors: Tensor, prototypes: Tensor) -> Tensor:
        if self.design.metric == "l1":
            return torch.cdist(vectors, prototypes, p=1)
        return torch.cdist(vectors, prototypes).square()


def _standardized(pictures: Tensor) -> Tensor:
    centred = pictures / 255 - torch.tensor(_IMAGENET_MEAN)
    return (centred / torch.tensor(_IMAGENET_DEVIATION)).permute(0, 3, 1, 2)
