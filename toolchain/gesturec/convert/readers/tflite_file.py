"""The tensors and operators of a TFLite flatbuffer, as plain values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gesturec.convert import metadata
from gesturec.convert.graph.declared import stored_form
from gesturec.convert.graph.nodes import Constant, check_size
from gesturec.convert.readers.refusals import Place, check_ends, check_operator_count
from gesturec.errors import import_extra
from gesturec.model import Classifier, Quantization
from gesturec.model.checks import require

tflite = import_extra("tflite", "tensorflow")

_NUMBER_TYPES = ("FLOAT16", "FLOAT32", "FLOAT64", "INT8", "INT16", "INT32", "INT64", "UINT8")


def _names(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if isinstance(code, int)}


_TYPE_NAMES = _names(tflite.TensorType)
_OPERATOR_NAMES = _names(tflite.BuiltinOperator)
_OPTION_NAMES = _names(tflite.BuiltinOptions)
ACTIVATION_NAMES = _names(tflite.ActivationFunctionType)


@dataclass(frozen=True)
class Operator:
    """`inputs` are tensor numbers, with -1 for one left out; `options` is the schema's table."""

    place: Place
    inputs: list[int]
    output: int
    options: Any


class File:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._model = tflite.Model.GetRootAs(content)
        self._graph = graph = self._model.Subgraphs(0)
        check_ends(graph.InputsLength(), graph.OutputsLength())
        check_operator_count(graph.OperatorsLength())
        self.input, self.output = graph.Inputs(0), graph.Outputs(0)
        self.operators = [self._operator(n) for n in range(graph.OperatorsLength())]

    def classifier(self) -> Classifier | None:
        for entry in map(self._model.Metadata, range(self._model.MetadataLength())):
            if entry.Name() == metadata.KEY.encode():
                return metadata.parse(self._model.Buffers(entry.Buffer()).DataAsNumpy().tobytes())
        return None

    def shape(self, number: int) -> tuple[int, ...]:
        tensor = self._tensor(number)
        return tuple(tensor.ShapeAsNumpy().tolist()) if tensor.ShapeLength() else ()

    def form(self, number: int) -> Quantization | None:
        """How a computed tensor is quantized; None for float."""
        dtype = self._dtype(number)
        if dtype.kind == "f":
            return None
        scales, zero_points, _ = self._quantization(number)
        return stored_form(scales, zero_points, dtype)

    def constant(self, number: int) -> Constant:
        tensor = self._tensor(number)
        require(tensor.Sparsity() is None, "its weights are sparse: convert without sparsity")
        if tensor.Buffer() >= self._model.BuffersLength():
            raise IndexError(f"there is no buffer {tensor.Buffer()}")
        buffer = self._model.Buffers(tensor.Buffer())
        start = buffer.Offset()
        data = (
            buffer.DataAsNumpy() if buffer.DataLength() else self._content[start:][: buffer.Size()]
        )
        check_size(self.shape(number))
        stored = np.frombuffer(data, self._dtype(number)).reshape(self.shape(number))
        scales, zero_points, axis = self._quantization(number)
        if stored.dtype.kind == "f" or not scales.size:
            return Constant(stored)
        return Constant.dequantized(stored, scales, zero_points, axis)

    def _tensor(self, number: int) -> Any:
        if not 0 <= number < self._graph.TensorsLength():
            raise IndexError(f"there is no tensor {number}")
        return self._graph.Tensors(number)

    def _dtype(self, number: int) -> np.dtype:
        name = _TYPE_NAMES.get(self._tensor(number).Type(), "an unknown type")
        require(name in _NUMBER_TYPES, f"a tensor holds {name}: convert to float or int8")
        return np.dtype(name.lower()).newbyteorder("<")

    def _quantization(self, number: int) -> tuple[np.ndarray, np.ndarray, int]:
        table = self._tensor(number).Quantization()
        if table is None or not table.ScaleLength():
            return np.empty(0), np.empty(0), 0
        zero_points = np.atleast_1d(table.ZeroPointAsNumpy())
        return table.ScaleAsNumpy(), zero_points, table.QuantizedDimension()

    def _operator(self, position: int) -> Operator:
        operator = self._graph.Operators(position)
        code = self._model.OperatorCodes(operator.OpcodeIndex())
        number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
        kind = _OPERATOR_NAMES.get(number, f"BUILTIN_{number}")
        if kind == "CUSTOM":
            kind = f"CUSTOM:{code.CustomCode().decode(errors='replace')}"
        options = None
        name = _OPTION_NAMES.get(operator.BuiltinOptionsType(), "NONE")
        if name != "NONE" and (table := operator.BuiltinOptions()):
            options = getattr(tflite, name)()
            options.Init(table.Bytes, table.Pos)
        inputs = operator.InputsAsNumpy().tolist() if operator.InputsLength() else []
        return Operator(Place(kind, position), inputs, operator.Outputs(0), options)
