"""TFLite operators, in terms of ours."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gesturec.convert.graph import operations, windows
from gesturec.convert.graph.declared import copied, declare
from gesturec.convert.graph.nodes import Constant, Graph, Tensor, Value, check_size
from gesturec.convert.readers import tflite_kernels as kernels
from gesturec.convert.readers.refusals import check_supported, computed, constant
from gesturec.convert.readers.tflite_arithmetic import arithmetic
from gesturec.convert.readers.tflite_file import ACTIVATION_NAMES, File, tflite
from gesturec.model import Activation, AveragePool, MaxPool, Quantization
from gesturec.model.checks import require

_ACTIVATIONS: dict[str, Activation] = {"NONE": "none", "RELU": "relu", "RELU6": "relu6"}


@dataclass(frozen=True)
class Call:
    """One operator with its operands; `form` and `shape` are those of its output."""

    inputs: list[Value | None]
    options: Any
    form: Quantization | None
    shape: tuple[int, ...]
    batch: int

    @property
    def tensor(self) -> Tensor:
        return computed(self.inputs[0])

    def array(self, position: int) -> np.ndarray:
        return constant(self.inputs[position]).values

    @property
    def bias(self) -> np.ndarray | None:
        return self.array(2) if self.inputs[2:] and self.inputs[2] else None

    @property
    def operands(self) -> list[Value]:
        return [value for value in self.inputs if value]

    def window(self) -> windows.Window:
        options = self.options
        dilated = hasattr(options, "DilationHFactor")
        return windows.Window(
            (options.StrideH(), options.StrideW()),
            "same" if options.Padding() == tflite.Padding.SAME else (),
            (options.DilationHFactor(), options.DilationWFactor()) if dilated else (),
        )

    def rounded(self, tensor: Tensor) -> Tensor:
        return declare(tensor, self.form) if self.form else tensor

    def activated(self, tensor: Tensor) -> Tensor:
        name = ACTIVATION_NAMES[self.options.FusedActivationFunction() if self.options else 0]
        require(name in _ACTIVATIONS, f"it ends in {name}; only ReLU and ReLU6 are supported")
        return operations.activate(tensor, _ACTIVATIONS[name])


def read(content: bytes) -> Graph:
    file = File(content)
    check_supported([operator.place for operator in file.operators], _OPERATORS)
    shape = file.shape(file.input)
    batch, example = (shape[0], shape[1:]) if len(shape) > 1 else (1, shape)
    source, form = Tensor.input(example), file.form(file.input)
    if len(shape) < 2:
        source = source.map(lambda index: index[0])
    values: dict[int, Value] = {file.input: declare(source, form) if form else source}
    for operator in file.operators:
        with operator.place.blamed():
            inputs = [
                None if number < 0 else values.get(number) or file.constant(number)
                for number in operator.inputs
            ]
            kind = operator.place.kind
            is_computed = kind != "SHAPE" and any(isinstance(value, Tensor) for value in inputs)
            form = file.form(operator.output) if is_computed else None
            call = Call(inputs, operator.options, form, file.shape(operator.output), batch)
            values[operator.output] = _OPERATORS[kind](call)
    return Graph(example, computed(values[file.output]), classifier=file.classifier())


def _convolution(call: Call, depthwise: bool = False) -> Tensor:
    weights = constant(call.inputs[1])
    if depthwise:
        weights = weights.map(lambda values: values.swapaxes(0, 3))
    return call.activated(
        call.rounded(windows.convolve(call.tensor, weights, call.bias, call.window()))
    )


def _fully_connected(call: Call) -> Tensor:
    require(not call.options or not call.options.WeightsFormat(), "its weights are shuffled")
    weights, tensor = constant(call.inputs[1]), call.tensor
    if not (call.options and call.options.KeepNumDims()):
        tensor = tensor.map(lambda index: index.reshape(-1, weights.shape[1]))
    sums = call.rounded(operations.dense(tensor, weights, call.bias))
    return call.activated(kernels.fully_connected(sums))


def _pool(kind: type[MaxPool] | type[AveragePool], call: Call) -> Tensor:
    size = (call.options.FilterHeight(), call.options.FilterWidth())
    return call.activated(call.rounded(windows.pool(call.tensor, kind, size, call.window())))


def _reduce(kind: type[MaxPool] | type[AveragePool], call: Call) -> Tensor:
    keep_axes = bool(call.options and call.options.KeepDims())
    result = windows.reduce(call.tensor, kind, call.array(1).ravel().tolist(), keep_axes)
    if call.form and kind is AveragePool:
        return kernels.mean(result, call.form)
    return call.rounded(result)


def _arithmetic(operation: Callable[[Value, Value], Tensor], call: Call) -> Value:
    first, second = call.operands
    if isinstance(first, Constant) and isinstance(second, Constant):
        check_size(np.broadcast_shapes(first.shape, second.shape))
        return Constant(_ON_CONSTANTS[operation](first.values, second.values))
    if call.form:
        return call.activated(arithmetic(operation, first, second, call.form))
    return call.activated(operation(first, second))


def _activation(activation: Activation, call: Call) -> Tensor:
    return operations.activate(kernels.rescaled(call.tensor, call.form), activation)


def _quantize(call: Call) -> Tensor:
    node = call.tensor.node
    if node.form and node.form != call.form and not node.before_softmax:
        # Its input is rounded already, which `declare` would undo for a mean.
        return call.tensor.on(copied(node, call.form))
    return call.rounded(call.tensor)


def _reshape(call: Call) -> Value:
    source = call.operands[0]
    if isinstance(source, Constant):
        return source.map(lambda values: values.reshape(call.shape))
    if call.inputs[1:] and call.array(1).ndim == 1:
        return operations.reshape(source, call.array(1).tolist(), call.batch)
    return operations.reshape(source, call.shape, call.batch)


def _squeeze(call: Call) -> Value:
    options = call.options
    axes = tuple(options.SqueezeDimsAsNumpy()) if options.SqueezeDimsLength() else None
    return call.operands[0].map(lambda values: values.squeeze(axes))


def _pad(call: Call) -> Tensor:
    fill = call.array(2).item() if call.inputs[2:] else 0
    return operations.pad(call.tensor, call.array(1), fill)


def _strided_slice(call: Call) -> Value:
    options = call.options
    require(not (options.EllipsisMask() or options.NewAxisMask()), "it slices with ... or None")
    cuts = tuple(
        int(begin)
        if options.ShrinkAxisMask() >> axis & 1
        else slice(
            None if options.BeginMask() >> axis & 1 else begin,
            None if options.EndMask() >> axis & 1 else end,
            step,
        )
        for axis, (begin, end, step) in enumerate(zip(*map(call.array, (1, 2, 3)), strict=True))
    )
    return call.operands[0].map(lambda values: values[cuts])


def _gather(call: Call) -> Value:
    source, indices, axis = call.operands[0], call.array(1), call.options.Axis()
    require(not call.options.BatchDims(), "it gathers by batch")
    check_size((*source.shape, indices.size))
    return source.map(lambda values: values.take(indices, axis))


def _product(call: Call) -> Constant:
    axes, keep_axes = tuple(call.array(1).ravel()), bool(call.options and call.options.KeepDims())
    return Constant(np.asarray(call.array(0).prod(axes, keepdims=keep_axes)))


def _joined(join: Callable[..., np.ndarray], call: Call) -> Constant:
    require(all(isinstance(value, Constant) for value in call.inputs), "it joins computed tensors")
    parts = [call.array(position) for position in range(len(call.inputs))]
    check_size((sum(part.size for part in parts),))
    return Constant(join(parts, call.options.Axis()))


_ON_CONSTANTS: dict[Callable[[Value, Value], Tensor], np.ufunc] = {
    operations.add: np.add,
    operations.subtract: np.subtract,
    operations.multiply: np.multiply,
    operations.divide: np.divide,
}

_OPERATORS: dict[str, Callable[[Call], Value]] = {
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": partial(_convolution, depthwise=True),
    "FULLY_CONNECTED": _fully_connected,
    "MAX_POOL_2D": partial(_pool, MaxPool),
    "AVERAGE_POOL_2D": partial(_pool, AveragePool),
    "REDUCE_MAX": partial(_reduce, MaxPool),
    "MEAN": partial(_reduce, AveragePool),
    "ADD": partial(_arithmetic, operations.add),
    "SUB": partial(_arithmetic, operations.subtract),
    "MUL": partial(_arithmetic, operations.multiply),
    "DIV": partial(_arithmetic, operations.divide),
    "RELU": partial(_activation, "relu"),
    "RELU6": partial(_activation, "relu6"),
    "SOFTMAX": lambda call: operations.softmax(call.tensor),
    "LOG_SOFTMAX": lambda call: operations.softmax(call.tensor),
    "QUANTIZE": _quantize,
    "DEQUANTIZE": lambda call: call.operands[0],
    "RESHAPE": _reshape,
    "SQUEEZE": _squeeze,
    "EXPAND_DIMS": lambda call: call.operands[0].map(
        lambda values: np.expand_dims(values, call.array(1).item())
    ),
    "TRANSPOSE": lambda call: call.operands[0].map(lambda values: values.transpose(call.array(1))),
    "PAD": _pad,
    "PADV2": _pad,
    "SHAPE": lambda call: Constant(np.array(call.operands[0].shape)),
    "STRIDED_SLICE": _strided_slice,
    "GATHER": _gather,
    "REDUCE_PROD": _product,
    "PACK": partial(_joined, np.stack),
    "CONCATENATION": partial(_joined, np.concatenate),
}
