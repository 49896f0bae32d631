"""From a float network to an int8 one, and back."""

import math
from dataclasses import replace
from typing import TypeVar, get_args

import numpy as np

from gesturec.convert.scales import (
    Scheme,
    by_channel,
    rounded_weights,
    tensor_quantization,
    weight_scales,
)
from gesturec.model import (
    Add,
    AveragePool,
    DepthwiseConv,
    MaxPool,
    Multiplier,
    Network,
    Quantization,
    Reshape,
    Shift,
    Transpose,
    Weighted,
)
from gesturec.model.arithmetic import INT32_MAX, round_half_away
from gesturec.model.checks import require

W = TypeVar("W", bound=Weighted)
_Selecting = MaxPool | Reshape | Transpose

# Bounds on the factor from a sum to an output. Finer weights would not show in the output and
# would let biases overflow; a finer output would only hold gaps.
_LEAST_RATIO = 2.0**-16
_GREATEST_RATIO = {"power-of-two": 1, "linear": 8}
_MAX_TRACED_VALUES = 2**24


def quantize(
    network: Network,
    calibration: np.ndarray,
    scheme: Scheme = "power-of-two",
    *,
    binary_input: bool = False,
    input: Quantization | None = None,
    output_floor: float | None = None,
) -> Network:
    """The int8 network, layer for layer. Zero weights stay zero.

    Scales are chosen by their error on `calibration` (real inputs), and each bias is corrected
    for the mean error that rounding, here and in earlier layers, leaves in its channel. Outputs
    below `output_floor` may saturate.
    """
    require(
        scheme in get_args(Scheme),
        f"there is no quantization {scheme!r}: choose power-of-two or linear",
    )
    real = calibration_trace(network, calibration)
    if output_floor is not None:
        real[-1] = np.maximum(real[-1], output_floor)
    # A mean keeps its input's scale, and steps of 1 would round a mean of pixels to 0 or 1.
    binary_input = binary_input and not _is_averaged(network, 0)
    if binary_input:
        input = Quantization()
    forms = [input or tensor_quantization(real[0], scheme)]
    stored = [forms[0].quantize(real[0])]
    layers = []
    for index, layer in enumerate(network.layers):
        sources = [forms[source] for source in layer.inputs]
        operands = [stored[source] for source in layer.inputs]
        if isinstance(layer, Weighted):
            seen = real[layer.inputs[0]]
            scales = weight_scales(layer, seen, scheme)
            least = sources[0].scale * scales.max() / _GREATEST_RATIO[scheme]
            output = tensor_quantization(real[_survivor(network, index + 1)], scheme, least)
            scales = np.maximum(scales, np.float32(_LEAST_RATIO * output.scale / sources[0].scale))
            layer = _corrected(layer, scales, seen, sources[0].dequantize(operands[0]))
            rescale = _rescale(sources[0].scale * scales / output.scale, scheme)
            layer = rounded_layer(replace(layer, rescale=rescale, output=output), sources[0])
        elif isinstance(layer, Add):
            least = _LEAST_RATIO * max(source.scale for source in sources)
            output = tensor_quantization(real[_survivor(network, index + 1)], scheme, least)
            rescales = Add.rescales_for(sources[0], sources[1], output)
            layer = replace(layer, rescales=rescales, output=output)
        layers.append(layer)
        forms.append(layer.output_quantization(sources[0]))
        result = layer.run_integer(sources, *operands)
        stored.append(np.clip(result, *layer.clamp(forms[-1])).astype(np.int8))
    return Network(network.input_shape, layers, forms[0], binary_input)


def requantize(network: Network, like: Network) -> Network:
    """The weights of the float `network` under the scales of the integer network `like`."""
    layers = []
    for layer, old in zip(network.layers, like.layers, strict=True):
        if isinstance(layer, Weighted) and isinstance(old, Weighted):
            require(_finite(layer.weights, layer.bias), "the weights are not all finite")
            updated = replace(old, weights=layer.weights, bias=layer.bias)
            old = rounded_layer(updated, like.quantizations[old.inputs[0]])
        layers.append(old)
    return replace(like, layers=layers)


def rounded_layer(layer: W, source: Quantization, scales: np.ndarray | None = None) -> W:
    """Round the real weights and bias of a layer whose `rescale` and `output` are set.

    `scales` are a file's own, whose weights may also be -128.
    """
    lowest = -127 if scales is None else -128
    scales = stored_weight_scales(layer, source) if scales is None else scales
    weights = rounded_weights(layer.weights, scales, lowest)
    # Past this bound a bias saturates the output whatever the input, so clipping it is exact.
    gain = np.abs(weights.reshape(layer.channels, -1), dtype=np.int64).sum(axis=1)
    reach = gain * (128 + abs(source.zero_point))
    bound = np.minimum(
        reach + np.ceil(256 / np.maximum(ratios(layer), 2.0**-32)), INT32_MAX - 128 - reach
    )
    bias = round_half_away(layer.bias / (scales * source.scale)).clip(-bound, bound)
    return replace(layer, weights=weights, bias=bias.astype(np.int32))


def dequantize(network: Network) -> Network:
    """The float network whose weights are what the integer ones stand for."""
    layers = []
    for layer in network.layers:
        if isinstance(layer, Weighted):
            source = network.quantizations[layer.inputs[0]]
            scales = stored_weight_scales(layer, source)
            layer = replace(
                layer,
                weights=(layer.weights * by_channel(scales, layer.weights)).astype(np.float32),
                bias=(layer.bias * scales * source.scale).astype(np.float32),
                rescale=None,
                output=None,
            )
        elif isinstance(layer, Add):
            layer = replace(layer, rescales=None, output=None)
        layers.append(layer)
    return Network(network.input_shape, layers)


def stored_weight_scales(layer: Weighted, source: Quantization) -> np.ndarray:
    """What one step of an integer layer's weights stands for: one value, or one a channel."""
    return ratios(layer) * layer.output_quantization(source).scale / source.scale


def ratios(layer: Weighted) -> np.ndarray:
    """The real factors that an integer layer's `rescale` stands for."""
    assert layer.rescale
    if isinstance(layer.rescale, Shift):
        return np.array([2.0**-layer.rescale.bits])
    return np.ldexp(layer.rescale.mantissas, layer.rescale.exponents.astype(np.int32) - 31)


def fold_batch_norm(
    layer: W,
    mean: np.ndarray,
    variance: np.ndarray,
    gain: np.ndarray | float = 1.0,
    offset: np.ndarray | float = 0.0,
    epsilon: float = 1e-5,
) -> W:
    """One float layer that computes `layer`, then batch norm, then the layer's activation."""
    factor = gain / np.sqrt(variance + epsilon)
    return scale_channels(layer, factor, offset - mean * factor)


def scale_channels(layer: W, factor: np.ndarray, offset: np.ndarray | float = 0.0) -> W:
    """The float layer whose sums are `factor * sums + offset`, channel by channel."""
    return replace(
        layer,
        weights=(layer.weights * by_channel(factor, layer.weights)).astype(np.float32),
        bias=(layer.bias * factor + offset).astype(np.float32),
    )


def scale_inputs(layer: W, factor: np.ndarray, offset: np.ndarray | float = 0.0) -> W:
    """The float layer that first makes each input channel `factor * x + offset`, padding too."""

    def spread(values: np.ndarray | float) -> np.ndarray:
        values = np.broadcast_to(values, factor.shape)
        if isinstance(layer, DepthwiseConv):
            return by_channel(np.repeat(values, layer.channels // len(values)), layer.weights)
        return np.resize(values, layer.weights.shape[-1])

    moved = (layer.weights * spread(offset)).reshape(layer.channels, -1).sum(axis=1)
    return replace(
        layer,
        weights=(layer.weights * spread(factor)).astype(np.float32),
        bias=(layer.bias + moved).astype(np.float32),
    )


def summing(pool: AveragePool, channels: int) -> DepthwiseConv:
    """An unpadded mean as a float convolution, whose output can have a finer scale."""
    return DepthwiseConv(
        inputs=pool.inputs,
        activation=pool.activation,
        weights=np.full((channels, *pool.size), 1 / math.prod(pool.size), np.float32),
        bias=np.zeros(channels, np.float32),
        stride=pool.stride,
    )


def calibration_trace(network: Network, calibration: np.ndarray) -> list[np.ndarray]:
    """Every tensor of a float network, for as many of the inputs as bounded memory allows."""
    require(len(calibration), "calibration needs at least one input")
    room = max(8, _MAX_TRACED_VALUES // sum(map(math.prod, network.shapes)))
    if len(calibration) > room:
        calibration = calibration[np.random.default_rng(0).permutation(len(calibration))[:room]]
    with np.errstate(all="ignore"):
        tensors = network.trace(calibration)
    require(_finite(*tensors), "the network's values are not all finite on the calibration inputs")
    return tensors


def _finite(*arrays: np.ndarray) -> bool:
    return all(np.isfinite(array).all() for array in arrays)


def _is_averaged(network: Network, tensor: int) -> bool:
    return any(
        isinstance(layer, AveragePool)
        or (isinstance(layer, _Selecting) and _is_averaged(network, index + 1))
        for index, layer in enumerate(network.layers)
        if tensor in layer.inputs
    )


def _survivor(network: Network, tensor: int) -> int:
    """The last tensor that only selects from this one: dropped values need no precision."""
    readers = [index for index, layer in enumerate(network.layers) if tensor in layer.inputs]
    if len(readers) == 1 and isinstance(network.layers[readers[0]], _Selecting):
        return _survivor(network, readers[0] + 1)
    return tensor


def _corrected(layer: W, scales: np.ndarray, real: np.ndarray, rounded: np.ndarray) -> W:
    """Move the bias so that each channel's mean sum survives rounding of weights and inputs."""

    def mean_sums(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        unbiased = replace(layer, weights=weights, bias=np.zeros(layer.channels))
        mean = inputs.mean(axis=0, keepdims=True, dtype=np.float64)
        return unbiased.run_float(mean).mean(axis=(0, 1, 2))

    weights = rounded_weights(layer.weights, scales) * by_channel(scales, layer.weights)
    drift = mean_sums(weights, rounded) - mean_sums(layer.weights, real)
    return replace(layer, bias=layer.bias - drift)


def _rescale(factors: np.ndarray, scheme: Scheme) -> Shift | Multiplier:
    return Multiplier.of(factors) if scheme == "linear" else Shift(round(-math.log2(factors[0])))
