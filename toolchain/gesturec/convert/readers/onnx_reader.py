"""ONNX operators, in terms of ours: float, QDQ and QOperator graphs."""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from gesturec.convert.graph import operations, windows
from gesturec.convert.graph.declared import declare, stored_form
from gesturec.convert.graph.nodes import Constant, Graph, Tensor, Value
from gesturec.convert.readers.onnx_file import BROADCASTING, Call, File, evaluate
from gesturec.convert.readers.refusals import check_supported, computed, constant
from gesturec.model import AveragePool, MaxPool, Quantization
from gesturec.model.checks import require

# Exporters work out shapes and pads with these; they must not depend on the input's values.
_ON_CONSTANTS_ONLY = {
    "Constant", "ConstantOfShape", "Concat", "Equal", "Where", "Range", "ReduceProd", "Sqrt",
    "Reciprocal", "Floor", "Ceil", "Mod", "Neg",
}  # fmt: skip
_HAIR = 1e-6


def read(content: bytes, weights: bytes | None = None) -> Graph:
    file = File(content, weights)
    check_supported(file.places, _OPERATORS.keys() | _ON_CONSTANTS_ONLY)
    values: dict[str, Value] = {file.input: Tensor.input(file.input_shape)}
    for place, node in zip(file.places, file.nodes, strict=True):
        inputs = [values.get(name) or file.constant(name) if name else None for name in node.input]
        with place.blamed():
            call = Call(node, inputs, file.opset, file.batch)
            is_fixed = not any(isinstance(value, Tensor) for value in inputs)
            if is_fixed and _is_plain_arithmetic(call):
                values[node.output[0]] = Constant(evaluate(call))
            else:
                require(place.kind in _OPERATORS, "it works on computed tensors")
                values[node.output[0]] = _OPERATORS[place.kind](call)
    return Graph(
        file.input_shape,
        computed(values[file.output]),
        plain_rounding=True,
        classifier=file.classifier,
    )


def _is_plain_arithmetic(call: Call) -> bool:
    """Whether a node on constants gives just values: no layer, and no scales to keep track of."""
    kind = call.node.op_type
    if _OPERATORS.get(kind) is _rearrange:
        return constant(call.inputs[0]).scales is None
    return (
        kind in _ON_CONSTANTS_ONLY or kind in BROADCASTING or kind in ("Shape", "Cast", "CastLike")
    )


def _window(call: Call) -> windows.Window:
    pads = call.get("pads", [])
    explicit = list(zip(pads[: len(pads) // 2], pads[len(pads) // 2 :], strict=True))
    mode = call.get("auto_pad", b"")
    return windows.Window(
        call.get("strides", ()),
        "same" if mode == b"SAME_UPPER" else "same_lower" if mode == b"SAME_LOWER" else explicit,
        call.get("dilations", ()),
        channels_first=True,
        ceil=bool(call.get("ceil_mode", 0)),
    )


def _conv(call: Call) -> Tensor:
    weights = constant(call.inputs[1]).map(lambda values: np.moveaxis(values, 1, -1))
    return windows.convolve(call.tensor, weights, call.array(2), _window(call))


def _gemm(call: Call) -> Tensor:
    require(not call.get("transA", 0), "it transposes the batch")
    weights, alpha = constant(call.inputs[1]), call.get("alpha", 1.0)
    require(len(weights.shape) == 2, "its weights are not a matrix")
    if not call.get("transB", 0):
        weights = weights.map(np.transpose)
    if alpha != 1:
        weights = Constant(weights.values * alpha)
    bias = call.array(2)
    if bias is not None:
        bias = np.broadcast_to(bias.ravel() * call.get("beta", 1.0), weights.shape[:1])
    return operations.dense(call.tensor, weights, bias)


def _pool(kind: type[MaxPool] | type[AveragePool], call: Call) -> Tensor:
    count_padding = bool(call.get("count_include_pad", 0))
    return windows.pool(call.tensor, kind, call.get("kernel_shape"), _window(call), count_padding)


def _global_pool(kind: type[MaxPool] | type[AveragePool], call: Call) -> Tensor:
    first = 1 if call.get("channels_last", 0) else 2
    axes = range(first, first + len(call.tensor.shape) - 2)
    return windows.reduce(call.tensor, kind, axes, keep_axes=True)


def _reduce(kind: type[MaxPool] | type[AveragePool], call: Call) -> Tensor:
    axes = call.setting(1, "axes", range(len(call.tensor.shape)))
    return windows.reduce(call.tensor, kind, axes, bool(call.get("keepdims", 1)))


def _batch_norm(call: Call) -> Tensor:
    require(not call.get("training_mode", 0), "it is in training mode: export after eval()")
    gain, offset, mean, variance = (constant(value).values for value in call.inputs[1:5])
    epsilon = call.get("epsilon", 1e-5)
    return operations.batch_norm(call.tensor, [1], mean, variance, gain, offset, epsilon)


def _arithmetic(operation: Callable[[Value, Value], Tensor], call: Call) -> Value:
    return reduce(operation, [value for value in call.inputs if value])


def _clip(call: Call) -> Tensor:
    low, high = call.setting(1, "min", -math.inf), call.setting(2, "max", math.inf)
    return operations.clip(call.tensor, np.asarray(low).item(), np.asarray(high).item())


def _bound(side: str, call: Call) -> Tensor:
    tensor, limit = sorted(call.inputs, key=lambda value: isinstance(value, Constant))
    require(constant(limit).values.size == 1, "its limit is not a single number")
    return operations.clip(computed(tensor), **{side: constant(limit).values.item()})


def _softmax(call: Call) -> Tensor:
    rank = len(call.tensor.shape)
    if call.opset >= 13:
        return operations.softmax(call.tensor, [call.get("axis", -1)])
    return operations.softmax(call.tensor, range(call.get("axis", 1) % rank, rank))


def _rearrange(call: Call) -> Value:
    source = call.inputs[0]
    assert source
    if call.node.op_type == "Reshape" and isinstance(source, Tensor):
        sizes = enumerate(call.setting(1, "shape"))
        shape = [size or source.shape[axis] for axis, size in sizes]
        return operations.reshape(source, shape, call.batch)
    return source.map(partial(evaluate, call))


def _pad(call: Call) -> Tensor:
    require(call.get("mode", b"constant") == b"constant", "it pads with copies of the image")
    stored, form = call.array(2), call.tensor.node.form
    fill = np.asarray(call.setting(2, "value", 0)).item()
    if form and stored is not None and stored.dtype.itemsize == 1:
        fill = form.scale * (fill - form.zero_point - (128 if stored.dtype == np.uint8 else 0))
    widths = np.zeros((len(call.tensor.shape), 2), np.int64)
    axes = call.setting(3, "axes", slice(None))
    widths[axes] = np.reshape(call.setting(1, "pads"), (2, -1)).T
    return operations.pad(call.tensor, widths, fill)


def _cast(call: Call) -> Tensor:
    require(call.node.op_type == "CastLike" or call.casts_to_float, "it casts to integers")
    return call.tensor


def _form(call: Call, position: int) -> Quantization:
    scale, zero_point = call.quantization(position)
    # Our own files steer ties with a scale that is a hair off a power of two.
    power = np.exp2(np.rint(np.log2(scale)))
    snapped = np.where(np.isclose(scale, power, _HAIR, 0), power, scale)
    return stored_form(snapped, zero_point, zero_point.dtype)


def _quantize(call: Call) -> Value:
    source = call.inputs[0]
    if isinstance(source, Constant):
        return Constant(evaluate(call))
    return declare(computed(source), _form(call, 1))


def _dequantize(call: Call, first: int = 0, axis: int | None = None) -> Value:
    source, (scale, zero_point) = call.inputs[first], call.quantization(first + 1)
    if isinstance(source, Constant):
        require(not call.get("block_size", 0), "its weights are quantized in blocks")
        along = call.get("axis", 1) if axis is None else axis
        return Constant.dequantized(source.values, scale, zero_point, along)
    tensor, form = computed(source), _form(call, first + 1)
    stored = tensor.node.form
    if stored is None or tensor.node.before_softmax:
        return declare(tensor, form)
    require(
        math.isclose(stored.scale, form.scale, rel_tol=_HAIR)
        and stored.zero_point == form.zero_point,
        "it reads integers under another scale than they were stored with",
    )
    return tensor


def _fused(
    operation: Callable[[Call], Value], operands: int, output: int, bias: int | None, call: Call
) -> Tensor:
    """A QOperator: each operand comes with its scale and zero point, as does the output."""
    axis = 0 if operation is _conv or call.get("transB", 0) else 1
    inputs: list[Value | None] = [_dequantize(call, 3 * n, axis) for n in range(operands)]
    if bias and (stored := call.array(bias)) is not None:
        scales = call.quantization(1)[0].astype(np.float64) * call.quantization(4)[0]
        inputs.append(Constant(stored * scales))
    result = computed(operation(Call(call.node, inputs, call.opset, call.batch)))
    if call.array(output) is None:
        return result
    return declare(result, _form(call, output))


_add = partial(_arithmetic, operations.add)
_multiply = partial(_arithmetic, operations.multiply)

_OPERATORS: dict[str, Callable[[Call], Value]] = {
    "Conv": _conv,
    "Gemm": _gemm,
    "MatMul": _gemm,
    "MaxPool": partial(_pool, MaxPool),
    "AveragePool": partial(_pool, AveragePool),
    "GlobalMaxPool": partial(_global_pool, MaxPool),
    "GlobalAveragePool": partial(_global_pool, AveragePool),
    "ReduceMax": partial(_reduce, MaxPool),
    "ReduceMean": partial(_reduce, AveragePool),
    "BatchNormalization": _batch_norm,
    "Add": _add,
    "Sum": _add,
    "Sub": partial(_arithmetic, operations.subtract),
    "Mul": _multiply,
    "Div": partial(_arithmetic, operations.divide),
    "Relu": lambda call: operations.activate(call.tensor, "relu"),
    "Clip": _clip,
    "Max": partial(_bound, "low"),
    "Min": partial(_bound, "high"),
    "Softmax": _softmax,
    "LogSoftmax": _softmax,
    "Dropout": lambda call: call.tensor,
    "Cast": _cast,
    "CastLike": _cast,
    "Pad": _pad,
    "Shape": lambda call: Constant(evaluate(call, call.tensor.index)),
    **dict.fromkeys(("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"), _rearrange),
    **dict.fromkeys(("Identity", "Gather", "Slice", "Expand"), _rearrange),
    "QuantizeLinear": _quantize,
    "DequantizeLinear": _dequantize,
    "QLinearConv": partial(_fused, _conv, 2, 6, 8),
    "QLinearMatMul": partial(_fused, _gemm, 2, 6, None),
    "com.microsoft.QGemm": partial(_fused, _gemm, 2, 7, 6),
    "com.microsoft.QLinearAdd": partial(_fused, _add, 2, 6, None),
    "com.microsoft.QLinearMul": partial(_fused, _multiply, 2, 6, None),
    "com.microsoft.QLinearAveragePool": partial(_fused, partial(_pool, AveragePool), 1, 3, None),
    "com.microsoft.QLinearGlobalAveragePool": partial(
        _fused, partial(_global_pool, AveragePool), 1, 3, None
    ),
    "com.microsoft.QLinearSoftmax": partial(_fused, _softmax, 1, 3, None),
}
