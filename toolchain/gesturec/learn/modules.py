"""A float `Network` as a torch module and back, with batch norm or simulated int8 on request."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gesturec.convert.quantize import fold_batch_norm, stored_weight_scales
from gesturec.convert.scales import by_channel
from gesturec.model import (
    Add,
    AveragePool,
    Conv,
    Dense,
    DepthwiseConv,
    Layer,
    MaxPool,
    Network,
    Normalize,
    Quantization,
    Weighted,
    Windowed,
)

_EPSILON = 1e-5


def initialized(network: Network, rng: np.random.Generator) -> Network:
    """The same layers with fresh random weights."""

    def fresh(layer: Weighted) -> Weighted:
        weights = rng.uniform(-1, 1, layer.weights.shape) / np.sqrt(layer.weights[0].size)
        return replace(layer, weights=weights.astype(np.float32), bias=np.zeros_like(layer.bias))

    return with_layers(network, {n: fresh(layer) for n, layer in weighted_layers(network).items()})


def weighted_layers(network: Network) -> dict[int, Weighted]:
    return {n: layer for n, layer in enumerate(network.layers) if isinstance(layer, Weighted)}


def with_layers(network: Network, changes: dict[int, Weighted]) -> Network:
    layers = [changes.get(n, layer) for n, layer in enumerate(network.layers)]
    return replace(network, layers=layers)  # type: ignore[arg-type]


class Encoder(nn.Module):
    """Takes batch, row, column, channel, as the simulator does, and gives flat vectors.

    With `batch_norm`, each weighted layer that has an activation is normalised; `network()` folds
    that back in. With `like`, weights and activations are rounded to the scales of that integer
    network, and gradients pass straight through the rounding; an input of 1 here stands for
    `input_unit` there.
    """

    def __init__(
        self,
        network: Network,
        *,
        batch_norm: bool = False,
        like: Network | None = None,
        input_unit: float = 1.0,
    ) -> None:
        super().__init__()
        self._network = network
        self._forms = [] if like is None else list(like.quantizations)
        self._early_pools = _early_pools(network)
        self.trained = nn.ModuleDict(
            {
                str(n): _Weights(layer, batch_norm and layer.activation != "none")
                for n, layer in weighted_layers(network).items()
            }
        )
        if like is not None:
            self._forms[0] = replace(self._forms[0], scale=self._forms[0].scale / input_unit)
            for n, layer in weighted_layers(like).items():
                scales = stored_weight_scales(layer, self._forms[layer.inputs[0]])
                self._weights(n).step = torch.tensor(by_channel(scales, layer.weights)).float()

    def forward(self, inputs: Tensor) -> Tensor:
        # Channels stay last in memory, which is the layout of the fast CPU convolutions.
        tensors = [self._rounded(inputs.permute(0, 3, 1, 2), 0)]
        for n, layer in enumerate(self._network.layers):
            operands = [tensors[source] for source in layer.inputs]
            if isinstance(layer, Weighted):
                result = self._weights(n)(operands[0], self._early_pools.get(n + 1))
            elif n in self._early_pools:
                result = operands[0]
            else:
                result = _run_unweighted(layer, *operands)
            if layer.activation != "none":
                result = getattr(functional, layer.activation)(result)
            tensors.append(result if isinstance(layer, MaxPool) else self._rounded(result, n + 1))
        return _flat(tensors[-1])

    def network(self) -> Network:
        """The float network as it now stands."""
        numbers = weighted_layers(self._network)
        return with_layers(self._network, {n: self._weights(n).folded() for n in numbers})

    @torch.no_grad()
    def adopt(self, inputs: Tensor) -> None:
        """Set batch norm so that on inputs like these it changes nothing: for trained weights."""
        for number in weighted_layers(self._network):
            self._weights(number).adopting = True
        self.eval()(inputs)

    def _weights(self, number: int) -> "_Weights":
        weights = self.trained[str(number)]
        assert isinstance(weights, _Weights)
        return weights

    def _rounded(self, tensor: Tensor, number: int) -> Tensor:
        return fake_quantize(tensor, self._forms[number]) if self._forms else tensor


def fake_quantize(tensor: Tensor, form: Quantization) -> Tensor:
    """The real values that int8 keeps of `tensor`, with a gradient wherever it is not clipped."""
    low, high = ((edge - form.zero_point) * form.scale for edge in (-128, 127))
    return _to_steps(tensor.clamp(low, high), form.scale)


def _to_steps(tensor: Tensor, step: Tensor | float) -> Tensor:
    exact = tensor.detach()
    return tensor + ((exact / step).round_().mul_(step) - exact)


def _early_pools(network: Network) -> dict[int, MaxPool]:
    """The max-pools that alone read a weighted layer.

    Batch norm, ReLU and rounding keep the order of values, so pooling may come first, which
    leaves them a quarter of the work.
    """
    reads = [source for layer in network.layers for source in layer.inputs]
    return {
        n: layer
        for n, layer in enumerate(network.layers)
        if isinstance(layer, MaxPool)
        and layer.inputs == (n,)
        and reads.count(n) == 1
        and n - 1 in weighted_layers(network)
    }


class _Weights(nn.Module):
    step: Tensor | None
    mean: Tensor
    variance: Tensor

    def __init__(self, layer: Weighted, batch_norm: bool) -> None:
        super().__init__()
        self._layer = layer
        self._batch_norm = batch_norm
        self.adopting = False
        self.weights = nn.Parameter(torch.tensor(layer.weights, dtype=torch.float32))
        self.bias = nn.Parameter(torch.tensor(layer.bias, dtype=torch.float32))
        # Used as its absolute value: a negative gain would turn an early max-pool into a minimum.
        self.gain = nn.Parameter(torch.ones(layer.channels), requires_grad=batch_norm)
        self.register_buffer("mean", torch.zeros(layer.channels))
        self.register_buffer("variance", torch.ones(layer.channels))
        self.register_buffer("step", None)

    def forward(self, tensor: Tensor, pool: MaxPool | None) -> Tensor:
        weights: Tensor = self.weights
        if self.step is not None:
            weights = _to_steps(weights.clamp(-127 * self.step, 127 * self.step), self.step)
        sums = _weighted_sums(self._layer, tensor, weights, None if self._batch_norm else self.bias)
        if pool is not None:
            sums = _run_unweighted(pool, sums)
        if not self._batch_norm:
            return sums
        if self.adopting:
            self.adopting = False
            self.variance, self.mean = torch.var_mean(sums, dim=(0, 2, 3), correction=0)
            self.gain.copy_((self.variance + _EPSILON).sqrt())
            self.bias.add_(self.mean)
        return functional.batch_norm(
            sums, self.mean, self.variance, self.gain.abs(), self.bias, self.training, eps=_EPSILON
        )

    def folded(self) -> Weighted:
        layer = replace(self._layer, weights=_array(self.weights), bias=_array(self.bias))
        if not self._batch_norm:
            return layer
        mean, variance, gain = map(_array, (self.mean, self.variance, self.gain.abs()))
        unbiased = replace(layer, bias=np.zeros_like(layer.bias))
        return fold_batch_norm(unbiased, mean, variance, gain, layer.bias, _EPSILON)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()


def _flat(tensor: Tensor) -> Tensor:
    return tensor.permute(0, 2, 3, 1).flatten(1)


def _padded(layer: Windowed, tensor: Tensor, fill: float = 0) -> Tensor:
    top, bottom, left, right = layer.padding
    if not any(layer.padding):
        return tensor
    return functional.pad(tensor, (left, right, top, bottom), value=fill)


def _weighted_sums(layer: Weighted, tensor: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    if isinstance(layer, Dense):
        return functional.linear(_flat(tensor), weights, bias)[:, :, None, None]
    assert isinstance(layer, Conv | DepthwiseConv)
    top, bottom, left, right = layer.padding
    if (top, left) != (bottom, right):
        tensor, top, left = _padded(layer, tensor), 0, 0
    if isinstance(layer, Conv):
        weights, groups = weights.permute(0, 3, 1, 2), 1
    else:
        weights, groups = weights[:, None], tensor.shape[1]
    return functional.conv2d(tensor, weights, bias, layer.stride, (top, left), groups=groups)


def _run_unweighted(layer: Layer, tensor: Tensor, *others: Tensor) -> Tensor:
    if isinstance(layer, MaxPool):
        # Rounding the size up stands in for padding below and to the right, without a copy.
        reach = [(layer.size[n] - tensor.shape[2 + n]) % layer.stride[n] for n in (0, 1)]
        if layer.padding == (0, reach[0], 0, reach[1]):
            return functional.max_pool2d(tensor, layer.size, layer.stride, ceil_mode=True)
        return functional.max_pool2d(_padded(layer, tensor, -np.inf), layer.size, layer.stride)
    if isinstance(layer, AveragePool):
        sums, counts = (
            functional.avg_pool2d(_padded(layer, values), layer.size, layer.stride)
            for values in (tensor, torch.ones_like(tensor[:1, :1]))
        )
        return sums / counts
    if isinstance(layer, Normalize):
        return functional.normalize(tensor.flatten(1)).view(tensor.shape)
    if isinstance(layer, Add):
        return tensor + others[0]
    raise TypeError(f"a {layer.kind} layer cannot be trained")
