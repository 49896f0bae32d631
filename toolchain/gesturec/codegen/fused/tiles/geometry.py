"""A convolution as one over pairs of 16-bit values, and its cut into tiles."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from gesturec.codegen.fused.schedule import Taps, paired
from gesturec.codegen.fused.site import Site
from gesturec.codegen.fused.windows import Axis
from gesturec.model import DepthwiseConv, Weighted, Windowed

_WIDEST_FOLD = 32
_DEEPEST_FILLED = 12  # other depthwise layers run as full convolutions, with zeros filled in


class Geometry(NamedTuple):
    """The widened image, with `depth` values a pixel, and the window that moves over it.

    Padding is not stored: taps that fall in it are left out. A `narrow` image is not widened at
    all: the tiles read the input itself.

    With few channels, pairs of them would be half empty. A `stacked` image has a row for each
    output row, which holds a window's height of each input column in turn, padding included. Every
    window is then one stretch of it, and each pair of values counts as a pixel.
    """

    down: Axis
    across: Axis
    depth: int
    channels: int
    kind: Literal["conv", "stacked", "depthwise"] = "conv"
    narrow: bool = False

    @property
    def pixel_words(self) -> int:
        return self.depth // 4 if self.narrow else (self.depth + 1) // 2

    @property
    def row_words(self) -> int:
        return self.across.extent * self.pixel_words

    @property
    def pairs(self) -> int:
        """Of one pixel, for one tile."""
        return 2 if self.kind == "depthwise" else (self.depth + 1) // 2


class Tiling(NamedTuple):
    """A tile of `pixels` by `channels` sums stays in registers.

    One pass of the inner loop takes `unroll` pairs. With `rows_unrolled` there is no such loop.
    One turn of the loop over a row takes up to `abreast` tiles.
    """

    pixels: int
    channels: int
    unroll: int
    rows_unrolled: bool = False
    abreast: int = 1


class Run(NamedTuple):
    """`length` turns of a loop over like tiles, each with the code of `abreast` of them."""

    length: int
    pixels: int
    taps: Taps
    abreast: int = 1


def geometries(site: Site) -> Iterator[Geometry]:
    for geometry in _widened_geometries(site):
        yield geometry
        # The bias can take up the zero point, but only if every window has all its taps.
        centred = not (site.source.zero_point and (geometry.down.padded or geometry.across.padded))
        if geometry.kind != "stacked" and geometry.depth % 4 == 0 and centred:
            yield geometry._replace(narrow=True)


def _widened_geometries(site: Site) -> Iterator[Geometry]:
    layer, (rows, columns, depth), channels = site.layer, site.shape, site.result[2]
    assert isinstance(layer, Windowed)
    down, across = site.axes
    depthwise = isinstance(layer, DepthwiseConv)
    if depthwise and depth == channels and depth % 4 == 0:
        yield Geometry(down, across, depth, channels, "depthwise")
    elif depthwise and depth > _DEEPEST_FILLED:
        return
    elif layer.window == layer.stride == (1, 1):
        # Pixels are independent, so any width will do, and a wide row wastes least on its end.
        pixels = rows * columns
        widths = (n for n in range(1, _WIDEST_FOLD + 1) if pixels % n == 0)
        for width in sorted({columns, max(widths)}):
            yield Geometry(
                Axis(pixels // width, pixels // width), Axis(width, width), depth, channels
            )
    else:
        yield Geometry(down, across, depth, channels)
        if depth % 2 or depth < 4:
            height = stack_height(site)
            taps = ((across.taps - 1) * height + down.taps * depth + 1) // 2
            words = Axis(
                (across.reach * height + 1) // 2, across.outputs, taps, across.stride * height // 2
            )
            yield Geometry(Axis(down.outputs, down.outputs), words, 2, channels, "stacked")


def stack_height(site: Site) -> int:
    """The values of one stacked column, and one more if windows would else start inside a word."""
    down, across = site.axes
    height = down.taps * site.shape[2]
    return height + height * across.stride % 2


@lru_cache(maxsize=4096)
def runs(across: Axis, pixels: int, abreast: int) -> tuple[Run, ...]:
    """The tiles of one output row, from left to right."""

    def tile(first: int) -> tuple[int, Taps]:
        spans = [across.inside(x) for x in range(first, min(first + pixels, across.outputs))]
        reached = (
            tuple(pixel for pixel, span in enumerate(spans) if tap in span)
            for tap in range(across.taps)
        )
        return len(spans), tuple(reached)

    tiles = map(tile, range(0, across.outputs, pixels))
    found = []
    for shape, same in groupby(tiles):
        turns, rest = divmod(len(list(same)), abreast)
        found += [Run(turns, *shape, abreast)] if turns > 1 else [Run(1, *shape)] * turns * abreast
        found += [Run(1, *shape)] * rest
    return tuple(found)


def channel_groups(channels: int, size: int) -> np.ndarray:
    """The channels of each tile. The last group overlaps the one before, so that it needs no code
    of its own; a layer narrower than the tile repeats its last channel."""
    starts = np.minimum(np.arange(0, channels, size), max(channels - size, 0))
    return np.minimum(starts[:, None] + np.arange(size), channels - 1)


def packed_weights(site: Site, geometry: Geometry, size: int, borrowed: bool) -> np.ndarray:
    """Halfwords by group, kernel row, pair, kernel column, pair of channels, value of the pair."""
    assert isinstance(site.layer, Weighted)
    weights = site.layer.weights
    if isinstance(site.layer, DepthwiseConv) and geometry.kind != "depthwise":
        reads = np.eye(site.shape[2], dtype=np.int8).repeat(len(weights) // site.shape[2], axis=0)
        weights = weights[..., None] * reads[:, None, None]
    if geometry.kind == "stacked":
        stacks = weights.swapaxes(1, 2).reshape(geometry.channels, weights.shape[2], -1)
        stacks = np.pad(stacks, ((0, 0), (0, 1), (0, stack_height(site) - stacks.shape[2])))
        weights = stacks.reshape(geometry.channels, -1)[:, : 2 * geometry.across.taps]
    shape = (geometry.channels, geometry.down.taps, geometry.across.taps, -1)
    grouped = weights.reshape(shape).astype(np.int16)[channel_groups(geometry.channels, size)]
    if geometry.kind == "depthwise":
        return grouped.reshape(-1, 2, 2, *shape[1:3]).transpose(0, 3, 2, 4, 1)
    order = np.arange(geometry.depth)
    if geometry.kind == "conv":  # widening leaves each four values as 0, 2, 1, 3
        whole = geometry.depth // 4 * 4
        order[:whole] = order[:whole].reshape(-1, 4)[:, [0, 2, 1, 3]].ravel()
    grouped = np.pad(grouped[..., order], [(0, 0)] * 4 + [(0, geometry.depth % 2)])
    halves = paired(grouped.swapaxes(0, 1), borrowed).swapaxes(0, 1)
    return halves.reshape(*halves.shape[:4], -1, 2).transpose(0, 2, 4, 3, 1, 5)
