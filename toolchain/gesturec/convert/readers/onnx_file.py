"""The nodes and constants of an ONNX file, and ONNX's own meaning of shape arithmetic."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from gesturec.convert import metadata
from gesturec.convert.graph.nodes import Constant, Tensor, Value, check_size
from gesturec.convert.readers.refusals import Place, check_ends, computed, constant
from gesturec.model.checks import require

_OLDEST_OPSET = 7
_STANDARD = ("", "ai.onnx")
BROADCASTING = {"Add", "Sum", "Sub", "Mul", "Div", "Mod", "Max", "Min", "Equal", "Where"}


class File:
    def __init__(self, content: bytes, weights: bytes | None) -> None:
        """`weights` is the file that holds the tensors which this one marks as external."""
        model = onnx.load_model_from_string(content)
        graph = model.graph
        self.opset = max(entry.version for entry in model.opset_import if entry.domain in _STANDARD)
        require(self.opset >= _OLDEST_OPSET, f"export it with opset {_OLDEST_OPSET} or later")
        self._initializers = {tensor.name: tensor for tensor in graph.initializer}
        locations = {
            entry.value
            for tensor in graph.initializer
            for entry in tensor.external_data
            if entry.key == "location"
        }
        is_one_file = len(locations) == 1 and locations.pop().endswith(".data")
        self._weights = weights if is_one_file else None
        inputs = [value for value in graph.input if value.name not in self._initializers]
        check_ends(len(inputs), len(graph.output))
        self.input, self.output = inputs[0].name, graph.output[0].name
        batch, *example = (size.dim_value for size in inputs[0].type.tensor_type.shape.dim)
        self.batch, self.input_shape = max(batch, 1), tuple(example)
        texts = (entry.value for entry in model.metadata_props if entry.key == metadata.KEY)
        self.classifier = next(map(metadata.parse, texts), None)
        self.nodes = list(graph.node)
        self.places = [
            Place(
                node.op_type if node.domain in _STANDARD else f"{node.domain}.{node.op_type}",
                position,
                node.name,
            )
            for position, node in enumerate(self.nodes)
        ]

    def constant(self, name: str) -> Constant:
        tensor = self._initializers[name]
        if tensor.data_location == onnx.TensorProto.EXTERNAL and self._weights is not None:
            # The location that the file names is never used.
            entries = {entry.key: entry.value for entry in tensor.external_data}
            start, length = int(entries.get("offset", 0)), entries.get("length")
            data = self._weights[start : None if length is None else start + int(length)]
            tensor = onnx.TensorProto(data_type=tensor.data_type, dims=tensor.dims, raw_data=data)
        return Constant(_array(tensor))


@dataclass(frozen=True)
class Call:
    """One node with its operands."""

    node: onnx.NodeProto
    inputs: list[Value | None]
    opset: int
    batch: int

    @property
    def tensor(self) -> Tensor:
        return computed(self.inputs[0])

    @property
    def casts_to_float(self) -> bool:
        return bool(helper.tensor_dtype_to_np_dtype(self.get("to")).kind == "f")

    def get(self, name: str, default: Any = None) -> Any:
        found = (attribute for attribute in self.node.attribute if attribute.name == name)
        return next(map(helper.get_attribute_value, found), default)

    def array(self, position: int) -> np.ndarray | None:
        value = self.inputs[position] if position < len(self.inputs) else None
        return constant(value).values if value else None

    def setting(self, position: int, name: str, default: Any = None) -> Any:
        """What older opsets give as an attribute, and newer ones as an input."""
        value = self.array(position)
        return self.get(name, default) if value is None else value.tolist()

    def quantization(self, position: int) -> tuple[np.ndarray, np.ndarray]:
        """The scale at `position`, and the zero point after it."""
        zero_point = self.array(position + 1)
        if zero_point is None:
            kind = self.get("output_dtype") or onnx.TensorProto.UINT8
            zero_point = np.zeros((), helper.tensor_dtype_to_np_dtype(kind))
        return constant(self.inputs[position]).values, zero_point


def evaluate(call: Call, first: np.ndarray | None = None) -> np.ndarray:
    """Run a node on constants, with `first` in place of its first operand."""
    if call.node.op_type == "Constant":
        value = helper.get_attribute_value(call.node.attribute[0])
        return _array(value) if isinstance(value, onnx.TensorProto) else np.array(value)
    for attribute in call.node.attribute:
        _check_stored_inside(attribute.t)
    names = [f"input{position}" if value else "" for position, value in enumerate(call.inputs)]
    arrays = {
        name: first if position == 0 and first is not None else constant(value).values
        for position, (name, value) in enumerate(zip(names, call.inputs, strict=True))
        if name
    }
    node = helper.make_node(call.node.op_type, names, ["output"])
    node.attribute.extend(call.node.attribute)
    check_size(_output_shape(node, arrays))
    graph = helper.make_graph([node], "", [], [helper.make_empty_tensor_value_info("output")])
    (result,) = ReferenceEvaluator(graph, opsets={"": call.opset}).run(None, arrays)
    return np.asarray(result)


def _output_shape(node: onnx.NodeProto, arrays: dict[str, np.ndarray]) -> tuple[int, ...]:
    """Known before the node runs, so that a small file cannot ask for a huge array."""
    if node.op_type in ("Expand", "ConstantOfShape"):
        *operands, shape = arrays.values()
        return np.broadcast_shapes(*(array.shape for array in operands), tuple(shape.tolist()))
    if node.op_type == "Range":
        start, limit, step = (array.item() for array in arrays.values())
        return (int((limit - start) / step),)
    if node.op_type == "Gather":
        data, indices = arrays.values()
        axis = next((attribute.i for attribute in node.attribute), 0)
        return (data.size // data.shape[axis], indices.size)
    if node.op_type in BROADCASTING:
        return np.broadcast_shapes(*(array.shape for array in arrays.values()))
    return (sum(array.size for array in arrays.values()) if node.op_type == "Concat" else 1,)


def _array(tensor: onnx.TensorProto) -> np.ndarray:
    _check_stored_inside(tensor)
    check_size(tuple(tensor.dims))
    return numpy_helper.to_array(tensor)


def _check_stored_inside(tensor: onnx.TensorProto) -> None:
    require(
        tensor.data_location != onnx.TensorProto.EXTERNAL,
        "its weights are external data, which is read only from one file beside it, under its own "
        "name with .data added. Put that file there, or export with `external_data=False`",
    )
