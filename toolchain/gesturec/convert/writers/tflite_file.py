"""Packing tensors and operators into a TFLite flatbuffer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gesturec import __version__
from gesturec.errors import import_extra
from gesturec.model import Quantization

flatbuffers = import_extra("flatbuffers", "tensorflow")
tflite = import_extra("tflite", "tensorflow")

_SCHEMA_VERSION = 3
_BUFFER_ALIGNMENT = 16
# The first version of each operator that takes int8; it is 2 for the others.
_VERSIONS = {
    "CONV_2D": 3,
    "DEPTHWISE_CONV_2D": 3,
    "FULLY_CONNECTED": 4,
    "RESHAPE": 1,
    "QUANTIZE": 1,
}


@dataclass(frozen=True)
class Computed:
    """An int8 tensor that an operator makes; `shape` includes the batch."""

    number: int
    shape: tuple[int, ...]
    form: Quantization


class File:
    def __init__(self) -> None:
        self._builder = flatbuffers.Builder()
        self._tensors: list[int] = []
        self._operators: list[int] = []
        self._kinds: list[str] = []
        self._buffers = [self._table("Buffer")]

    def computed(self, shape: tuple[int, ...], form: Quantization) -> Computed:
        quantization = self._quantization(np.array([form.scale]), form.zero_point)
        return Computed(self._tensor(shape, "INT8", Quantization=quantization), shape, form)

    def constant(
        self,
        values: np.ndarray,
        scales: np.ndarray | None = None,
        axis: int = 0,
        zero_point: int = 0,
    ) -> int:
        fields = {"Buffer": self._buffer(values.astype(values.dtype.newbyteorder("<")).tobytes())}
        if scales is not None:
            fields["Quantization"] = self._quantization(scales, zero_point, axis)
        return self._tensor(values.shape, values.dtype.name.upper(), **fields)

    def operator(
        self,
        kind: str,
        inputs: list[int],
        shape: tuple[int, ...],
        form: Quantization,
        options: str = "NONE",
        **settings: int,
    ) -> Computed:
        """`options` names the schema's table, and `settings` its fields."""
        output = self.computed(shape, form)
        if kind not in self._kinds:
            self._kinds.append(kind)
        table = self._table(
            "Operator",
            OpcodeIndex=self._kinds.index(kind),
            Inputs=np.array(inputs, np.int32),
            Outputs=np.array([output.number], np.int32),
            BuiltinOptionsType=getattr(tflite.BuiltinOptions, options),
            BuiltinOptions=0 if options == "NONE" else self._table(options, **settings),
        )
        self._operators.append(table)
        return output

    def finish(self, first: Computed, last: Computed, metadata: dict[str, str]) -> bytes:
        graph = self._table(
            "SubGraph",
            Tensors=self._tensors,
            Operators=self._operators,
            Inputs=np.array([first.number], np.int32),
            Outputs=np.array([last.number], np.int32),
        )
        entries = [
            self._table("Metadata", Name=name, Buffer=self._buffer(text.encode()))
            for name, text in metadata.items()
        ]
        model = self._table(
            "Model",
            Version=_SCHEMA_VERSION,
            Description=f"gesturec {__version__}",
            OperatorCodes=[self._code(kind) for kind in self._kinds],
            Subgraphs=[graph],
            Buffers=self._buffers,
            Metadata=entries,
        )
        self._builder.Finish(model, b"TFL3")
        return bytes(self._builder.Output())

    def _code(self, kind: str) -> int:
        code, version = getattr(tflite.BuiltinOperator, kind), _VERSIONS.get(kind, 2)
        return self._table(
            "OperatorCode", BuiltinCode=code, DeprecatedBuiltinCode=code, Version=version
        )

    def _tensor(self, shape: tuple[int, ...], kind: str, **fields: int) -> int:
        number, code = len(self._tensors), getattr(tflite.TensorType, kind)
        sizes = np.array(shape, np.int32)
        self._tensors.append(
            self._table("Tensor", Name=f"tensor_{number}", Shape=sizes, Type=code, **fields)
        )
        return number

    def _quantization(self, scales: np.ndarray, zero_point: int, axis: int = 0) -> int:
        return self._table(
            "QuantizationParameters",
            Scale=scales.astype(np.float32),
            ZeroPoint=np.full(len(scales), zero_point, np.int64),
            QuantizedDimension=axis,
        )

    def _buffer(self, data: bytes) -> int:
        self._builder.Prep(_BUFFER_ALIGNMENT, len(data))
        self._buffers.append(self._table("Buffer", Data=np.frombuffer(data, np.uint8)))
        return len(self._buffers) - 1

    def _table(self, kind: str, **fields: Any) -> int:
        # A table's vectors and strings must be complete before the table starts.
        packed = {name: self._packed(value) for name, value in fields.items()}
        getattr(tflite, f"{kind}Start")(self._builder)
        for name, value in packed.items():
            getattr(tflite, f"{kind}Add{name}")(self._builder, value)
        return int(getattr(tflite, f"{kind}End")(self._builder))

    def _packed(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._builder.CreateString(value)
        if isinstance(value, np.ndarray):
            return self._builder.CreateNumpyVector(value)
        if isinstance(value, list):
            self._builder.StartVector(4, len(value), 4)
            for table in reversed(value):
                self._builder.PrependUOffsetTRelative(table)
            return self._builder.EndVector()
        return value
