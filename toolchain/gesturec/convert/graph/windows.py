"""Convolution and pooling, in one or two dimensions and either channel order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gesturec.convert.graph.declared import requantized
from gesturec.convert.graph.layout import Padding, arranged, unpadded
from gesturec.convert.graph.nodes import PADDING, Constant, Node, Tensor, check_size
from gesturec.convert.graph.operations import check_padded_with_zeros, weighted
from gesturec.model import AveragePool, Conv, DepthwiseConv, MaxPool
from gesturec.model.checks import require

_NO_PADDING: Padding = (0, 0, 0, 0)


@dataclass(frozen=True)
class Window:
    """How a window slides; sequences have one entry for each spatial axis, or none.

    `same` puts an odd padding's extra value at the end, and `same_lower` at the start.
    `ceil` keeps a last window that hangs over the edge.
    """

    stride: Sequence[int] = ()
    padding: Literal["same", "same_lower"] | Sequence[tuple[int, int]] = ()
    dilation: Sequence[int] = ()
    channels_first: bool = False
    ceil: bool = False

    def image(self, tensor: Tensor) -> tuple[Node, Padding]:
        """The tensor as rows, columns and channels, and the border of zeros it was given."""
        require(
            len(tensor.shape) in (3, 4) and tensor.shape[0] == 1,
            f"it slides over shape {tensor.shape}; only one or two spatial axes are supported",
        )
        index = np.moveaxis(tensor.index, 1, -1) if self.channels_first else tensor.index
        index, border = unpadded(index.reshape(-1, *index.shape[-2:]))
        return arranged(tensor.node, index), border

    def result(self, node: Node, like: Tensor) -> Tensor:
        tensor = Tensor.of(node, (1, *node.shape[4 - len(like.shape) :]))
        return (
            tensor.map(lambda index: np.moveaxis(index, -1, 1)) if self.channels_first else tensor
        )

    def edges(self, node: Node, border: Padding, size: tuple[int, int]) -> Padding:
        """The window's own padding, around a node that has `border`."""
        edges: list[int] = []
        for axis, stride in enumerate(_pair(self.stride)):
            length = node.shape[axis] + border[2 * axis] + border[2 * axis + 1]
            if isinstance(self.padding, str):
                same = same_padding(length, size[axis], stride)
                before, after = same if self.padding == "same" else same[::-1]
            else:
                before, after = [(0, 0), (0, 0), *self.padding][axis - 2]
            if self.ceil:
                last_start = math.ceil((before + length + after - size[axis]) / stride) * stride
                if last_start < before + length:
                    after = last_start + size[axis] - before - length
            edges += [int(before), int(after)]
        return edges[0], edges[1], edges[2], edges[3]


def same_padding(length: int, size: int, stride: int) -> tuple[int, int]:
    """The padding before and after that gives one output for every `stride` inputs."""
    total = max((math.ceil(length / stride) - 1) * stride + size - length, 0)
    return total // 2, total - total // 2


def convolve(tensor: Tensor, weights: Constant, bias: np.ndarray | None, window: Window) -> Tensor:
    """`weights` are output channel, spatial axes, and the input channels of one group."""
    require(len(weights.shape) == len(tensor.shape), "its weights do not fit its input")
    check_padded_with_zeros(tensor)
    node, border = window.image(tensor)
    kernel = weights.values.reshape(weights.shape[0], -1, *weights.shape[-2:])
    kernel = _dilated(kernel, _pair(window.dilation))
    size = kernel.shape[1], kernel.shape[2]
    padding = _sum(border, window.edges(node, border, size))
    if max(padding[:2]) >= size[0] or max(padding[2:]) >= size[1]:
        node, padding = _padded(node, padding), _NO_PADDING
    groups, spare = divmod(node.shape[2], kernel.shape[3])
    require(groups and not spare and len(kernel) % groups == 0, "its weights do not fit its input")
    depthwise = groups > 1 and kernel.shape[3] == 1
    layer = (DepthwiseConv if depthwise else Conv)(
        weights=kernel[..., 0] if depthwise else _ungrouped(kernel, groups),
        bias=np.zeros(len(kernel)) if bias is None else bias,
        stride=_pair(window.stride),
        padding=padding,
    )
    return window.result(weighted(node, layer, weights.channel_scales()), tensor)


def pool(
    tensor: Tensor,
    kind: type[MaxPool] | type[AveragePool],
    size: Sequence[int],
    window: Window,
    count_padding: bool = False,
) -> Tensor:
    """With `count_padding`, a mean takes the window's padding for zeros."""
    require(_pair(window.dilation) == (1, 1), "dilated pooling is not supported")
    node, border = window.image(tensor)
    padding = window.edges(node, border, _pair(size))
    if count_padding:
        zeros = replace(window, ceil=False).edges(node, border, _pair(size))
        border, padding = _sum(border, zeros), _sum(padding, zeros, -1)
    if kind is MaxPool and PADDING not in tensor.index:
        padding = _sum(padding, border)
    elif any(border):
        check_padded_with_zeros(tensor)
        node = _padded(node, border)
    layer = kind(size=_pair(size), stride=_pair(window.stride), padding=padding)
    return window.result(node.then(layer), tensor)


def reduce(
    tensor: Tensor,
    kind: type[MaxPool] | type[AveragePool],
    axes: Sequence[int],
    keep_axes: bool = False,
) -> Tensor:
    """The largest value, or the mean, along `axes`."""
    reduced = sorted({int(axis) % len(tensor.shape) for axis in axes})
    moved = np.moveaxis(tensor.index, reduced, range(len(reduced)))
    kept = moved.shape[len(reduced) :]
    index = np.sort(moved.reshape(-1, math.prod(kept)), axis=0)
    rows = tensor.node.shape[0] if index.shape[1] == tensor.node.shape[2] else 1
    node = arranged(tensor.node, index.reshape(rows, -1, index.shape[1]))
    result = Tensor.of(node.then(kind(size=node.shape[:2])), kept)
    return result.map(lambda index: np.expand_dims(index, reduced)) if keep_axes else result


def _pair(values: Sequence[int]) -> tuple[int, int]:
    require(len(values) <= 2 and min(values, default=1) > 0, f"window setting {values} is invalid")
    *_, rows, columns = (1, 1, *values)
    return int(rows), int(columns)


def _sum(first: Padding, second: Padding, sign: int = 1) -> Padding:
    top, bottom, left, right = (a + sign * b for a, b in zip(first, second, strict=True))
    return top, bottom, left, right


def _dilated(kernel: np.ndarray, dilation: tuple[int, int]) -> np.ndarray:
    outputs, rows, columns, inputs = kernel.shape
    shape = (outputs, (rows - 1) * dilation[0] + 1, (columns - 1) * dilation[1] + 1, inputs)
    check_size(shape)
    spread = np.zeros(shape)
    spread[:, :: dilation[0], :: dilation[1]] = kernel
    return spread


def _ungrouped(kernel: np.ndarray, groups: int) -> np.ndarray:
    """The full kernel of a grouped convolution: zero between channels of different groups."""
    check_size((kernel.size, groups))
    outputs, inputs = len(kernel), kernel.shape[3]
    own = np.arange(outputs)[:, None] // (outputs // groups) == np.arange(inputs * groups) // inputs
    return np.tile(kernel, groups) * own[:, None, None]


def _padded(node: Node, border: Padding) -> Node:
    """Store a border of zeros, by a depthwise kernel whose single tap copies the image."""
    top, bottom, left, right = border
    shape = (node.shape[2], top + bottom + 1, left + right + 1)
    check_size(shape)
    weights = np.zeros(shape)
    weights[:, bottom, right] = 1
    padding = (top + bottom, top + bottom, left + right, left + right)
    layer = DepthwiseConv(weights=weights, bias=np.zeros(len(weights)), padding=padding)
    copy = node.then(layer, weight_scales=np.ones(1))
    return requantized(copy, node.form) if node.form else copy
