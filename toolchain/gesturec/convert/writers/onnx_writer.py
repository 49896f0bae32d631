"""ONNX in the usual QDQ form, with ties steered so that it rounds as the chip does.

QuantizeLinear rounds ties to even. An offset or a factor too small to move any other value sends
each tie the way of the simulator instead.
"""

import math
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from gesturec import __version__
from gesturec.convert.quantize import stored_weight_scales
from gesturec.convert.rounding import lead
from gesturec.convert.writers import Source
from gesturec.model import (
    Add,
    AveragePool,
    Conv,
    Dense,
    DepthwiseConv,
    Layer,
    MaxPool,
    Normalize,
    Quantization,
    Reshape,
    Shape,
    Shift,
    Transpose,
    Weighted,
    Windowed,
)

_OPSET = 13
_IR_VERSION = 7
_TO_CHANNELS_FIRST, _TO_CHANNELS_LAST = (0, 3, 1, 2), (0, 2, 3, 1)


class _Graph:
    """Tensors are names. Between layers they are real values, channels first."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, kind: str, *inputs: str | np.ndarray | np.generic, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], output, **attributes))
        return output

    def reshape(self, tensor: str, *shape: int) -> str:
        return self.add("Reshape", tensor, np.array([-1, *shape], np.int64))

    def flat(self, tensor: str, shape: Shape) -> str:
        if shape[0] * shape[1] > 1:
            tensor = self.add("Transpose", tensor, perm=_TO_CHANNELS_LAST)
        return self.add("Flatten", tensor)

    def image(self, tensor: str, shape: Shape) -> str:
        if shape[0] * shape[1] == 1 or shape[2] == 1:
            return self.reshape(tensor, shape[2], *shape[:2])
        return self.add("Transpose", self.reshape(tensor, *shape), perm=_TO_CHANNELS_FIRST)

    def quantize(self, tensor: str, form: Quantization, growth: float = 0) -> str:
        """`growth` enlarges values by that share, which sends ties away from zero."""
        scale = np.float32(form.scale / (1 + growth))
        return self.add("QuantizeLinear", tensor, scale, np.int8(form.zero_point))

    def dequantize(self, tensor: str, form: Quantization) -> str:
        return self.add(
            "DequantizeLinear", tensor, np.float32(form.scale), np.int8(form.zero_point)
        )

    def _constant(self, value: np.ndarray | np.generic) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def write(source: Source) -> bytes:
    network, graph = source.network, _Graph()
    forms, shapes = network.quantizations, network.shapes
    tensor = "input"
    if source.axes:
        tensor = graph.add("Transpose", tensor, perm=[0, *(axis + 1 for axis in source.axes)])
    is_exact_step = math.frexp(forms[0].scale)[0] == 0.5
    stored = [graph.quantize(graph.image(tensor, shapes[0]), forms[0], 2**-24 * is_exact_step)]
    for layer, form in zip(network.layers, forms[1:], strict=True):
        operands = [graph.dequantize(stored[n], forms[n]) for n in layer.inputs]
        first = layer.inputs[0]
        tensor, growth = _layer(graph, layer, operands, shapes[first], forms[first])
        if layer.activation == "relu":
            tensor = graph.add("Relu", tensor)
        elif layer.activation == "relu6":
            tensor = graph.add("Clip", tensor, np.float32(0), np.float32(6))
        stored.append(graph.quantize(tensor, form, growth))
    graph.flat(stored[-1], shapes[-1])
    graph.nodes[-1].output[0] = "output"

    ends = [
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, ["N", *source.input_shape])],
        [helper.make_tensor_value_info("output", TensorProto.INT8, ["N", network.output_size])],
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "gesturec", ends[0], ends[1], graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="gesturec",
        producer_version=__version__,
    )
    helper.set_model_props(model, source.metadata)
    return bytes(model.SerializeToString())


def _layer(
    graph: _Graph, layer: Layer, operands: list[str], shape: Shape, source: Quantization
) -> tuple[str, float]:
    """The real result before the activation, and the growth that rounds its ties."""
    tensor = operands[0]
    match layer:
        case Weighted():
            return _weighted(graph, layer, tensor, shape, source), 0
        case MaxPool():
            return graph.add("MaxPool", tensor, **_window(layer)), 0
        case AveragePool():
            # Ties go away from stored zero, which is not real zero.
            growth = 1 / (1024 * math.prod(layer.size))
            mean = graph.add("AveragePool", tensor, **_window(layer))
            grown = graph.add("Mul", mean, np.float32(1 + growth))
            if source.zero_point:
                offset = growth * source.zero_point * source.scale
                grown = graph.add("Add", grown, np.float32(offset))
            return grown, 0
        case Add():
            return graph.add("Add", *operands), 2**-22
        case Transpose():
            order = [_TO_CHANNELS_LAST[layer.axes[axis] + 1] for axis in (2, 0, 1)]
            return graph.add("Transpose", tensor, perm=[0, *order]), 0
        case Normalize():
            unit = graph.add("LpNormalization", graph.flat(tensor, shape), axis=1, p=2)
            return graph.image(unit, shape), 0
    assert isinstance(layer, Reshape)
    return graph.image(graph.flat(tensor, shape), layer.shape), 0


def _weighted(
    graph: _Graph, layer: Weighted, tensor: str, shape: Shape, source: Quantization
) -> str:
    scales = np.broadcast_to(stored_weight_scales(layer, source), layer.channels)
    steps = np.maximum(scales, np.finfo(np.float32).tiny).astype(np.float32)
    zero_points = np.zeros(layer.channels, np.int8)

    def real(weights: np.ndarray) -> str:
        return graph.add("DequantizeLinear", weights, steps, zero_points, axis=0)

    if isinstance(layer, Dense):
        sums = graph.add("Gemm", graph.flat(tensor, shape), real(layer.weights), transB=1)
        sums = graph.reshape(sums, layer.channels, 1, 1)
    elif isinstance(layer, Conv):
        sums = graph.add(
            "Conv", tensor, real(layer.weights.transpose(0, 3, 1, 2)), **_window(layer)
        )
    else:
        assert isinstance(layer, DepthwiseConv)
        sums = graph.add(
            "Conv", tensor, real(layer.weights[:, None]), group=shape[2], **_window(layer)
        )
    # A bias of its own stays in float; as the layer's operand, runtimes round it to whole sums.
    offset = 0.25 if isinstance(layer.rescale, Shift) else lead(layer)
    bias = (layer.bias + offset) * scales * source.scale
    return graph.add("Add", sums, bias.astype(np.float32).reshape(-1, 1, 1))


def _window(layer: Windowed) -> dict[str, Any]:
    top, bottom, left, right = layer.padding
    return {
        "kernel_shape": layer.window,
        "strides": layer.stride,
        "pads": (top, left, bottom, right),
    }
