"""An int8 TFLite model whose reference kernels give the simulator's bits.

CONV_2D rounds twice and FULLY_CONNECTED once, so a layer's rounding chooses its operator.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gesturec.convert.graph.windows import same_padding
from gesturec.convert.quantize import stored_weight_scales
from gesturec.convert.rounding import mean_rescale
from gesturec.convert.writers import Source
from gesturec.convert.writers.tflite_file import Computed, File, tflite
from gesturec.model import (
    Add,
    AveragePool,
    Conv,
    Dense,
    DepthwiseConv,
    Layer,
    MaxPool,
    Multiplier,
    Normalize,
    Quantization,
    Shift,
    Transpose,
    Weighted,
    Windowed,
)
from gesturec.model.checks import require

_UNIT_VECTOR = Quantization(1 / 128)  # the only output form that L2_NORMALIZATION has


def write(source: Source) -> bytes:
    network, file = source.network, File()
    first = tensor = file.computed((1, *source.input_shape), network.quantizations[0])
    if source.axes:
        tensor = _transposed(file, tensor, source.axes)
    tensors = [tensor]
    has_spare_bit = [network.binary_input]
    for layer, shape in zip(network.layers, network.shapes[1:], strict=True):
        operands = [tensors[n] for n in layer.inputs]
        is_spare = has_spare_bit[layer.inputs[0]]
        keeps_values = not isinstance(layer, Weighted | Add | Normalize)
        is_clamped = layer.clamp(network.quantizations[len(tensors)])[0] >= 0
        has_spare_bit.append((is_spare and keeps_values) or is_clamped)
        if not isinstance(layer, Dense):
            operands = [_reshaped(file, t, network.shapes[layer.inputs[0]]) for t in operands]
        if isinstance(layer, Weighted) and isinstance(layer.rescale, Shift):
            tensors.append(_shifting(file, layer, operands[0], (1, *shape), is_spare))
        else:
            tensors.append(_layer(file, layer, operands, (1, *shape)))
    last = _reshaped(file, tensors[-1], (network.output_size,))
    return file.finish(first, last, source.metadata)


def _layer(file: File, layer: Layer, operands: list[Computed], shape: tuple[int, ...]) -> Computed:
    tensor = operands[0]
    form = layer.output_quantization(tensor.form)
    match layer:
        case DepthwiseConv() if _is_mean(layer, tensor):
            inputs = [tensor.number, file.constant(np.array([1, 2], np.int32))]
            tensor = file.operator("MEAN", inputs, shape, form, "ReducerOptions", KeepDims=True)
        case Weighted():
            return _weighted(file, layer, tensor, shape)
        case MaxPool() | AveragePool():
            tensor, settings = _sliding(file, layer, tensor)
            kind = "MAX_POOL_2D" if isinstance(layer, MaxPool) else "AVERAGE_POOL_2D"
            settings |= {"FilterHeight": layer.size[0], "FilterWidth": layer.size[1]}
            return file.operator(kind, [tensor.number], shape, form, "Pool2DOptions", **settings)
        case Add():
            numbers = [operand.number for operand in operands]
            return file.operator("ADD", numbers, shape, form, "AddOptions", **_fused(layer))
        case Transpose():
            tensor = _transposed(file, tensor, layer.axes)
        case Normalize():
            flat = _reshaped(file, tensor, (math.prod(shape),))
            unit = file.operator(
                "L2_NORMALIZATION", [flat.number], flat.shape, _UNIT_VECTOR, "L2NormOptions"
            )
            tensor = file.operator("QUANTIZE", [unit.number], flat.shape, form)
    if layer.activation != "none":
        tensor = file.operator(layer.activation.upper(), [tensor.number], tensor.shape, form)
    return tensor


def _shifting(
    file: File, layer: Weighted, tensor: Computed, shape: tuple[int, ...], has_spare_bit: bool
) -> Computed:
    """A shift rounds ties up, and each of TFLite's sets of kernels rounds them its own way."""
    assert isinstance(layer.rescale, Shift) and layer.output
    bits, output = layer.rescale.bits, layer.output
    if not 0 < bits <= 22 or layer.largest_sum(tensor.form).max() >= 2**29:
        return _weighted(file, layer, tensor, shape)
    if has_spare_bit and not tensor.form.zero_point:
        # Inputs from 0 to 127 fit int8 when doubled. An odd bias then leaves no sum on a tie.
        halved = Quantization(tensor.form.scale / 2, -128)
        doubled = file.operator("QUANTIZE", [tensor.number], tensor.shape, halved)
        odd = replace(layer, bias=2 * layer.bias + 1, rescale=Shift(bits + 1))
        return _weighted(file, odd, doubled, shape, has_ties=False)
    depth = output.zero_point - layer.clamp(output)[0]
    if not depth:
        return _weighted(file, layer, tensor, shape)
    # The reference kernels round ties away from zero, so round above zero, and come down after.
    lifted = replace(
        layer, bias=layer.bias + (depth << bits), output=Quantization(output.scale, -128)
    )
    raised = _weighted(file, lifted, tensor, shape)
    drop = file.constant(
        np.array([-128], np.int8), np.array([output.scale]), zero_point=depth - 128
    )
    return file.operator("ADD", [raised.number, drop], raised.shape, output, "AddOptions")


def _weighted(
    file: File, layer: Weighted, tensor: Computed, shape: tuple[int, ...], has_ties: bool = True
) -> Computed:
    assert layer.output
    scales = np.maximum(stored_weight_scales(layer, tensor.form), np.finfo(np.float32).tiny)
    bias = file.constant(layer.bias, scales * tensor.form.scale)
    rounding = layer.rescale.rounding if isinstance(layer.rescale, Multiplier) else None
    is_dense = isinstance(layer, Dense) and rounding != "twice"
    if isinstance(layer.rescale, Shift) and layer.rescale.bits > 0:
        # A hair under the shift's factor, the first of two roundings has nothing to do. A hair
        # over it, a single rounding sends ties away from zero under every set of kernels.
        toward = np.float32(np.inf if is_dense and has_ties else 0)
        scales = np.nextafter(scales.astype(np.float32), toward)
    if is_dense or (rounding == "once" and _is_pointwise(layer)):
        weights = file.constant(layer.weights.reshape(layer.channels, -1), scales)
        rows = (math.prod(shape[:-1]), layer.channels)
        inputs = [tensor.number, weights, bias]
        return file.operator(
            "FULLY_CONNECTED", inputs, rows, layer.output, "FullyConnectedOptions", **_fused(layer)
        )
    if isinstance(layer, Dense):
        tensor = _reshaped(file, tensor, (1, 1, layer.weights.shape[1]))
        kernel = layer.weights[:, None, None]
        layer = Conv(
            weights=kernel, bias=layer.bias, activation=layer.activation, output=layer.output
        )
    assert isinstance(layer, Windowed) and layer.output
    tensor, settings = _sliding(file, layer, tensor)
    if isinstance(layer, DepthwiseConv):
        kind, options = "DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions"
        weights = file.constant(layer.weights.transpose(1, 2, 0)[None], scales, axis=3)
        settings["DepthMultiplier"] = layer.channels // tensor.shape[3]
    else:
        kind, options, weights = "CONV_2D", "Conv2DOptions", file.constant(layer.weights, scales)
    return file.operator(
        kind, [tensor.number, weights, bias], shape, layer.output, options, **settings
    )


def _is_mean(layer: DepthwiseConv, tensor: Computed) -> bool:
    """Whether the layer is what a MEAN becomes on import."""
    assert layer.output
    rescale, wanted = layer.rescale, mean_rescale(tensor.form, layer.output, layer.weights[0].size)
    return (
        (*layer.window, layer.channels) == tensor.shape[1:]
        and not (any(layer.padding) or layer.bias.any() or (layer.weights != 1).any())
        and isinstance(rescale, Multiplier)
        and np.array_equal(
            [rescale.mantissas, rescale.exponents], [wanted.mantissas, wanted.exponents]
        )
    )


def _is_pointwise(layer: Weighted) -> bool:
    return isinstance(layer, Conv) and layer.window == layer.stride == (1, 1)


def _sliding(file: File, layer: Windowed, tensor: Computed) -> tuple[Computed, dict[str, Any]]:
    """A window's settings. Padding that is not TFLite's SAME becomes an operator of its own."""
    edges = [layer.padding[:2], layer.padding[2:]]
    same = list(map(same_padding, tensor.shape[1:3], layer.window, layer.stride))
    is_same = any(layer.padding) and edges == same
    if any(layer.padding) and not is_same:
        require(
            not isinstance(layer, AveragePool),
            f"TFLite has no average pooling with padding {layer.padding}: export to ONNX",
        )
        widths = np.array([(0, 0), *edges, (0, 0)], np.int32)
        shape = tuple((widths.sum(axis=1) + tensor.shape).tolist())
        inputs, form = [tensor.number, file.constant(widths)], tensor.form
        if isinstance(layer, MaxPool):
            lowest = np.array([-128], np.int8)
            inputs.append(file.constant(lowest, np.array([form.scale]), zero_point=form.zero_point))
        tensor = file.operator("PADV2" if inputs[2:] else "PAD", inputs, shape, form)
    padding = tflite.Padding.SAME if is_same else tflite.Padding.VALID
    settings = {"Padding": padding, "StrideH": layer.stride[0], "StrideW": layer.stride[1]}
    return tensor, settings | _fused(layer)


def _fused(layer: Layer) -> dict[str, Any]:
    code = getattr(tflite.ActivationFunctionType, layer.activation.upper())
    return {"FusedActivationFunction": code}


def _reshaped(file: File, tensor: Computed, shape: tuple[int, ...]) -> Computed:
    if tensor.shape == (1, *shape):
        return tensor
    inputs = [tensor.number, file.constant(np.array([1, *shape], np.int32))]
    return file.operator("RESHAPE", inputs, (1, *shape), tensor.form)


def _transposed(file: File, tensor: Computed, axes: tuple[int, ...]) -> Computed:
    order = np.array([0, *(axis + 1 for axis in axes)], np.int32)
    shape = tuple(tensor.shape[axis] for axis in order)
    return file.operator("TRANSPOSE", [tensor.number, file.constant(order)], shape, tensor.form)
