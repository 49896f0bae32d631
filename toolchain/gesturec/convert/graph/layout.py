"""Bringing stored values into the order that a layer needs."""

from dataclasses import replace

import numpy as np

from gesturec.convert.graph.nodes import PADDING, Node, Tensor
from gesturec.errors import InputError
from gesturec.model import Reshape, Shape, Transpose
from gesturec.model.checks import require

Padding = tuple[int, int, int, int]

_UNREACHABLE = (
    "its input is sliced, padded or shuffled in a way that no reshape and transpose can give: "
    "do that step outside the model"
)


def arranged(node: Node, index: np.ndarray) -> Node:
    """A node that stores the values at `index` (rows, columns, channels) in that order."""
    require(index.size == node.size and index.min() > PADDING, _UNREACHABLE)
    node.check_usable()
    shape: Shape = (index.shape[0], index.shape[1], index.shape[2])
    runs = _runs(index.ravel())
    if len(runs) <= 1 and shape == node.shape:
        return node
    if affine := node.affine:
        # Moved past the rearrangement, it lies next to the layer that can absorb it.
        gain, offset = (values[index % node.shape[2]] for values in affine)
        if _is_per_channel(gain) and _is_per_channel(offset):
            return arranged(node.sources[0], index).then_affine(gain[0, 0], offset[0, 0])
    if len(runs) > 1:
        runs = [(1, node.size)] * (3 - len(runs)) + runs
        stored = sorted(runs, key=lambda run: -run[1])
        first, second, third = np.argsort(np.argsort([-step for _, step in runs])).tolist()
        source = reshaped(node, (stored[0][0], stored[1][0], stored[2][0]))
        axes = (first, second, third)
        node = source.once(("transpose", axes), lambda: source.then(Transpose(axes=axes)))
    return reshaped(node, shape)


def reshaped(node: Node, shape: Shape) -> Node:
    source = node.sources[0] if isinstance(node.layer, Reshape) else node
    if source.shape == shape:
        return source
    return source.once(("reshape", shape), lambda: source.then(Reshape(shape=shape)))


def in_own_order(tensor: Tensor) -> Node:
    """A node whose bytes are the tensor's values in the source model's order."""
    node = replace(tensor.node, before_softmax=False)
    if np.array_equal(tensor.index.ravel(), np.arange(node.size)):
        return node
    return arranged(node, tensor.index.reshape(1, 1, -1))


def unpadded(index: np.ndarray) -> tuple[np.ndarray, Padding]:
    """An image's index without its border of zeros, and the widths of that border."""
    rows, columns = (np.flatnonzero((index > PADDING).any(axis=axes)) for axes in ((1, 2), (0, 2)))
    top, left = int(rows[0]), int(columns[0])
    bottom, right = int(rows[-1]) + 1, int(columns[-1]) + 1
    border = (top, index.shape[0] - bottom, left, index.shape[1] - right)
    return index[top:bottom, left:right], border


def as_stored(tensor: Tensor, values: np.ndarray) -> np.ndarray:
    """`values`, one for each of the tensor's, in the shape and order of its node."""
    positions = tensor.index.ravel()
    require(np.array_equal(np.sort(positions), np.arange(tensor.node.size)), _UNREACHABLE)
    stored = np.empty(tensor.node.size, values.dtype)
    stored[positions] = values.ravel()
    return stored.reshape(tensor.node.shape)


def per_channel(tensor: Tensor, values: np.ndarray) -> tuple[Tensor, np.ndarray]:
    """The tensor, stored so that broadcast `values` vary by channel only, and each channel's."""
    shape = np.broadcast_shapes(tensor.shape, values.shape)
    require(np.prod(shape) == tensor.index.size, "its constant is larger than its input")
    tensor = tensor.map(lambda index: index.reshape(shape))
    spread = np.broadcast_to(values, shape)
    stored = as_stored(tensor, spread)
    if _is_per_channel(stored):
        return tensor, stored[0, 0]
    varying = [axis for axis in range(-values.ndim, 0) if values.shape[axis] > 1]
    last = range(-len(varying), 0)
    moved = np.moveaxis(tensor.index, varying, last)
    result = Tensor.of(arranged(tensor.node, moved.reshape(1, -1, values.size)), moved.shape)
    return result.map(lambda index: np.moveaxis(index, last, varying)), values.ravel()


def _is_per_channel(image: np.ndarray) -> bool:
    return bool((image == image[0, 0]).all())


def _runs(positions: np.ndarray) -> list[tuple[int, int]]:
    """Describe an order as nested loops, outermost first: the length and step of each."""
    runs: list[tuple[int, int]] = []
    while len(positions) > 1:
        step = int(positions[1] - positions[0])
        breaks = np.flatnonzero(np.diff(positions) != step)
        length = int(breaks[0]) + 1 if len(breaks) else len(positions)
        if len(runs) == 3 or step <= 0 or len(positions) % length:
            raise InputError(_UNREACHABLE)
        blocks = positions.reshape(-1, length)
        require((np.diff(blocks) == step).all(), _UNREACHABLE)
        runs.insert(0, (length, step))
        positions = blocks[:, 0]
    covered = 1
    for length, step in sorted(runs, key=lambda run: run[1]):
        require(step == covered, _UNREACHABLE)
        covered *= length
    return runs
