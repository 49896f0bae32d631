"""From a finished graph to a network, with the input stored in the order that suits it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Literal

import numpy as np

from gesturec.convert.graph.layout import in_own_order
from gesturec.convert.graph.nodes import Graph, Node
from gesturec.convert.rounding import plainly_rounding
from gesturec.model import ArrayFrontEnd, Dense, Network, Reshape, Shape, Transpose, Weighted
from gesturec.model.checks import require
from gesturec.model.operators import AnyLayer

Numbers = Literal["kept", "rerounded", "calibrated"]


@dataclass(frozen=True, eq=False)
class Assembled:
    """`network` is an integer one unless `numbers` says that it has to be calibrated."""

    network: Network
    front_end: ArrayFrontEnd
    numbers: Numbers


def assemble(graph: Graph, image: Shape | None = None) -> Assembled:
    """`image` fixes the input's shape, for a front end that draws into it."""
    last = in_own_order(graph.output)
    require(last.layer, "the model has no layer that computes anything")
    nodes = _running_order(last)
    inputs = [node for node in nodes if node.layer is None]
    steps = [node for node in nodes if node.layer]
    forms = {node.form for node in inputs}
    is_integer = len(forms) == 1 and all(node.form and node.integer for node in steps)

    numbering = dict.fromkeys(inputs, 0) | {node: n + 1 for n, node in enumerate(steps)}
    layers = []
    for node in steps:
        layer = node.integer if is_integer else node.layer
        assert layer
        layer = replace(layer, inputs=tuple(numbering[source] for source in node.sources))
        if is_integer and graph.plain_rounding and isinstance(layer, Weighted):
            layer = plainly_rounding(layer)
        layers.append(layer if is_integer else _single_precision(layer))
    network = Network(inputs[0].shape, layers, forms.pop() if is_integer else None)
    network, axes = _without_leading_layout(network, None if image else graph.input_shape)
    if image:
        network = _reading(network, image)
    rerounded = any(node.rerounded for node in steps)
    numbers: Numbers = "calibrated" if not is_integer else "rerounded" if rerounded else "kept"
    return Assembled(network, ArrayFrontEnd(graph.input_shape, axes), numbers)


def _running_order(last: Node) -> list[Node]:
    done: dict[Node, None] = {}
    path = [last]
    while path:
        if waiting := [source for source in path[-1].sources if source not in done]:
            path.append(waiting[0])
        else:
            done[path.pop()] = None
    return list(done)


def _single_precision(layer: AnyLayer) -> AnyLayer:
    if not isinstance(layer, Weighted):
        return layer
    weights, bias = (np.ascontiguousarray(a, np.float32) for a in (layer.weights, layer.bias))
    require(np.isfinite(weights).all() and np.isfinite(bias).all(), "some weights are not finite")
    return replace(layer, weights=weights, bias=bias)


def _without_leading_layout(
    network: Network, source_shape: tuple[int, ...] | None
) -> tuple[Network, tuple[int, ...]]:
    """Leave to the front end the reshapes at the start, and transposes of `source_shape`."""
    original = np.arange(network.input_size)
    order = original.reshape(1, *network.input_shape)
    axes: tuple[int, ...] = ()
    while len(network.layers) > 1 and not any(0 in layer.inputs for layer in network.layers[1:]):
        first = network.layers[0]
        if not isinstance(first, Reshape | Transpose):
            break
        order = first.run_float(order)
        if isinstance(first, Transpose):
            found = source_shape and _axes_giving(order.ravel(), original.reshape(source_shape))
            if not found:
                break
            axes = found
        layers = _renumbered(network.layers[1:], -1)
        network = replace(network, input_shape=network.shapes[1], layers=layers)
    return network, axes


def _axes_giving(order: np.ndarray, source: np.ndarray) -> tuple[int, ...] | None:
    options = permutations(range(source.ndim))
    return next((axes for axes in options if (source.transpose(axes).ravel() == order).all()), None)


def _reading(network: Network, shape: Shape) -> Network:
    layers = network.layers
    if shape != network.input_shape and any(
        0 in layer.inputs and not isinstance(layer, Dense) for layer in layers
    ):
        layers = [Reshape(shape=network.input_shape), *_renumbered(layers, 1)]
    return replace(network, input_shape=shape, layers=layers)


def _renumbered(layers: Sequence[AnyLayer], change: int) -> list[AnyLayer]:
    return [replace(layer, inputs=tuple(n + change for n in layer.inputs)) for layer in layers]
