"""The wiring of a Keras 2 or 3 model: sequential, functional and nested."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gesturec.convert.graph.nodes import Constant, Graph, Tensor, Value
from gesturec.convert.readers.keras_file import MODELS, Layer
from gesturec.convert.readers.keras_layers import LAYERS, Call
from gesturec.convert.readers.refusals import (
    Place,
    check_ends,
    check_operator_count,
    check_supported,
    computed,
)
from gesturec.model.checks import require

# A layer's name, and which of its calls: a shared layer has several.
Source = tuple[str, int]


def read(model: Layer) -> Graph:
    require(
        model.kind in MODELS,
        f"it is a subclassed model ({model.kind!r:.60}), whose layers are joined by code: convert "
        "it to TFLite or ONNX first",
    )
    layers = list(_leaves(model))
    places = {id(layer): Place(layer.kind, n, layer.name) for n, layer in enumerate(layers)}
    check_supported(list(places.values()), LAYERS)
    check_operator_count(sum(len(layer.entry.get("inbound_nodes", ())) for layer in layers))
    shape = tuple(size or 0 for size in _input_shape(model)[1:])
    return Graph(shape, _apply(model, [Tensor.input(shape)], places))


def _leaves(model: Layer) -> Iterator[Layer]:
    """The layers as `model.summary(expand_nested=True)` lists them, without inputs."""
    for layer in model.layers:
        if layer.kind in MODELS:
            yield from _leaves(layer)
        elif layer.kind != "InputLayer":
            yield layer


def _input_shape(layer: Layer) -> list[int | None]:
    built = layer.entry.get("build_config") or {}
    for key in ("batch_shape", "batch_input_shape", "build_input_shape"):
        if shape := layer.config.get(key):
            return list(shape)
    if shape := built.get("input_shape"):
        return list(shape)
    require(layer.layers, "it does not state its input shape: build it with `keras.Input`")
    return _input_shape(layer.layers[0])


def _apply(layer: Layer, inputs: list[Value], places: dict[int, Place]) -> Tensor:
    if layer.kind == "InputLayer":
        return computed(inputs[0])
    if layer.kind == "Sequential":
        for child in layer.layers:
            inputs = [_apply(child, inputs, places)]
        return computed(inputs[0])
    if layer.kind in MODELS:
        return _apply_functional(layer, computed(inputs[0]), places)
    with places[id(layer)].blamed():
        return LAYERS[layer.kind](Call(inputs, layer.config, layer.weights))


def _apply_functional(model: Layer, tensor: Tensor, places: dict[int, Place]) -> Tensor:
    starts, ends = (list(_operands(model.config[key])) for key in ("input_layers", "output_layers"))
    check_ends(len(starts), len(ends))
    known: dict[Source | Constant, Tensor] = {starts[0]: tensor}
    waiting = [
        (layer, number, call)
        for layer in model.layers
        for number, call in enumerate(layer.entry["inbound_nodes"])
    ]
    while ends[0] not in known:
        later = []
        for layer, number, call in waiting:
            operands = list(_operands(call))
            if not all(isinstance(operand, Constant) or operand in known for operand in operands):
                later.append((layer, number, call))
                continue
            inputs = [item if isinstance(item, Constant) else known[item] for item in operands]
            result = _apply(layer, inputs, places)
            known[layer.name, number] = result
            if layer.kind in MODELS and number == len(layer.entry["inbound_nodes"]) - 1:
                # Some versions count a nested model's own definition as its first call.
                known[layer.name, number + 1] = result
                require(number == 0, f"the nested model {layer.name!r:.60} is used twice")
        if len(later) == len(waiting):
            raise ValueError("its layers are not connected")
        waiting = later
    return known[ends[0]]


def _operands(reference: Any) -> Iterator[Source | Constant]:
    """Both versions name a tensor as [layer, call, output], at some depth; numbers stand as is."""
    match reference:
        case ["_CONSTANT_VALUE", _, value, *keywords]:
            yield Constant(np.array(value))
            yield from _operands(keywords)
        case [str(name), int(call), int(), *keywords]:
            yield name, call
            yield from _operands(keywords)
        case {"class_name": "__keras_tensor__", "config": config}:
            yield from _operands(config["keras_history"])
        case {"class_name": "__tensor__" | "__numpy__", "config": config}:
            yield Constant(np.array(config["value"]))
        case {"y": [int() | float(), *_] as values}:
            yield Constant(np.array(values))
        case int() | float() if not isinstance(reference, bool):
            yield Constant(np.array(reference))
        case list() | dict():
            for item in reference.values() if isinstance(reference, dict) else reference:
                yield from _operands(item)
