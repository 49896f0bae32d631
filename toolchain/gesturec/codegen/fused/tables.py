"""A convolution of a binary image as table reads: the bits under a window are an index.

If the whole window makes one index, an entry is the finished output pixel, and max-pooling can
follow at once. A larger window is cut into patches, whose entries are sums to add up.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from gesturec.codegen.fused.halves import Halves, pack_bytes, pack_halves, store_word
from gesturec.codegen.fused.site import Site
from gesturec.codegen.fused.windows import Axis
from gesturec.codegen.kernel import Code, Kernel
from gesturec.codegen.memory import aligned
from gesturec.codegen.text import render_code
from gesturec.model import Conv, DepthwiseConv, MaxPool, Weighted

_MOST_BITS = 10
_MOST_READS = 16  # tables added, or pixels pooled, for one output pixel
_WIDEST_ROW = 160  # the code that indexes a row is unrolled
_UNROLLED_WORDS = 12


class _Lookup(NamedTuple):
    """The convolution's axes, the rows and columns of one patch, and the pooling that follows."""

    down: Axis
    across: Axis
    patch: tuple[int, int]
    pool: tuple[Axis, Axis] | None = None

    @property
    def whole(self) -> bool:
        return self.patch == (self.down.taps, self.across.taps)

    @property
    def step(self) -> int:
        """The columns from one stored index to the next."""
        return self.across.stride if self.patch[1] == self.across.taps else 1

    @property
    def columns(self) -> int:
        """Indices in a row."""
        return (self.across.reach - self.patch[1]) // self.step + 1

    def corners(self) -> list[tuple[int, int]]:
        """Where each patch starts in the window. The last of a row may overlap the one before."""
        height, width = self.patch
        lefts = [min(n, self.across.taps - width) for n in range(0, self.across.taps, width)]
        return [(top, left) for top in range(0, self.down.taps, height) for left in lefts]


def kernels(site: Site) -> Iterator[Kernel]:
    layer, depth = site.layer, site.shape[2]
    mixes_channels = isinstance(layer, Conv) or (isinstance(layer, DepthwiseConv) and depth == 1)
    if not (site.reads_bits and mixes_channels):
        return
    assert isinstance(layer, Conv | DepthwiseConv)
    down, across = Axis.pair(layer, site.shape, site.result)
    if across.reach * depth > _WIDEST_ROW:
        return
    halves = Halves(site)
    for patch in dict.fromkeys([layer.window, (1, across.taps), (1, min(2, across.taps)), (1, 1)]):
        lookup = _Lookup(down, across, patch)
        if math.prod(patch) * depth > _MOST_BITS or (patch[1] < across.taps and depth == 1):
            continue
        if lookup.whole or (halves.fits and len(lookup.corners()) <= _MOST_READS):
            yield _kernel(site, lookup, halves)
        if lookup.whole and (pool := _pool_after(site)):
            yield _kernel(site, _trimmed(lookup, pool), halves)


def _pool_after(site: Site) -> tuple[Axis, Axis] | None:
    layers, tensor = site.network.layers, site.index + 1
    if [n for n, layer in enumerate(layers) if tensor in layer.inputs] != [tensor]:
        return None
    pool = layers[tensor]
    if (
        isinstance(pool, MaxPool)
        and pool.activation == "none"
        and math.prod(pool.size) <= _MOST_READS
    ):
        return Axis.pair(pool, site.result, site.network.shapes[tensor + 1])
    return None


def _trimmed(lookup: _Lookup, pool: tuple[Axis, Axis]) -> _Lookup:
    """Without the last rows and columns, if pooling drops them."""
    down, across = (
        axis._replace(outputs=min(axis.outputs, pooled.reach - pooled.before))
        for axis, pooled in zip((lookup.down, lookup.across), pool, strict=True)
    )
    return _Lookup(down, across, lookup.patch, pool)


def _kernel(site: Site, lookup: _Lookup, halves: Halves) -> Kernel:
    down, across, patch, pool = lookup
    depth, words = site.shape[2], aligned(site.result[2]) // 4
    tables, entries = len(lookup.corners()), 2 ** (math.prod(patch) * depth)
    pixels = outputs = down.outputs * across.outputs
    reads, edges = tables, 0
    if pool:
        outputs, reads = pool[0].outputs * pool[1].outputs, pool[0].taps * pool[1].taps
        edges = 4 * pool[1].padded
    per_value = 5 if depth == 4 else 2.4 * depth
    row = min(across.reach, across.extent) * per_value + lookup.columns * (
        5.5 if patch[0] > 1 else 2
    )
    if lookup.whole:
        per_word, word_code = (
            (3.2 * reads - 0.2, 11 * reads - 4) if site.dsp else (17 * reads, 34 * reads)
        )
        entry_bytes, constants = 4 * words, 0
    else:
        per_word = (4.3 if site.dsp else 7) * reads - 2 + halves.cycles
        word_code, entry_bytes, constants = (
            11 * reads + halves.code_bytes,
            8 * words,
            halves.table_bytes,
        )
    slower = 1 if site.dsp else 1.5
    cycles = 40 + down.reach * (12 + row * slower)
    cycles += outputs * ((5 + edges + 2.6 * reads) * slower + words * per_word)
    code = 130 + 3.1 * row + 10 * reads + word_code * min(words, _UNROLLED_WORDS)
    # Noise is the worst input: it spreads the reads evenly over the entries.
    touched = tables * entries * -math.expm1(-pixels / entries)
    table_bytes = tables * entries * entry_bytes
    fetched = table_bytes * -math.expm1(-pixels * (1 + 10 / entry_bytes) / entries)
    return Kernel(
        ("bit table" + (" and pooling" if pool else ""))
        if lookup.whole
        else f"{tables} bit tables",
        partial(_write, site, lookup, halves),
        cycles,
        site.stalls(code + constants + fetched, jumps=4 + min(touched, fetched / 16)),
        code + constants + table_bytes + site.shape[1] * depth * down.padded,
        scratch_bytes=2 * lookup.columns * (down.reach + 1),
        stack_bytes=48 + 4 * reads,
        layer_count=2 if pool else 1,
    )


def _write(site: Site, lookup: _Lookup, halves: Halves, symbol: str) -> Code:
    sums = _patch_sums(site, lookup)
    if lookup.whole:
        layer = site.layer
        assert isinstance(layer, Weighted) and layer.rescale
        outputs = layer.rescale.apply(sums[0] + layer.bias) + site.output.zero_point
        tables = {"table": pack_bytes(outputs.clip(*site.clamp))}
    else:
        sums[0] += halves.starts()
        tables = {"table": pack_halves(sums)} | halves.tables()
    return render_code(
        "tables.c.j2",
        symbol,
        site=site,
        lookup=lookup,
        halves=halves,
        tables=tables,
        entries=sums.shape[1],
        store_word=store_word,
        unrolled=_UNROLLED_WORDS,
        blank=np.zeros(site.shape[1] * site.shape[2], np.int8),
    )


def _patch_sums(site: Site, lookup: _Lookup) -> np.ndarray:
    """By patch, index and channel. An index has its top row, and its right column, lowest."""
    assert isinstance(site.layer, Weighted)
    channels, (height, width) = site.result[2], lookup.patch
    left_over = site.layer.weights.reshape(channels, lookup.down.taps, lookup.across.taps, -1)
    left_over = left_over.astype(np.int64)
    count = height * width * site.shape[2]
    bits = np.arange(2**count)[:, None] >> np.arange(count) & 1
    sums = []
    for top, left in lookup.corners():
        weights = left_over[:, top : top + height, left : left + width]
        sums.append(bits @ weights[:, :, ::-1].reshape(channels, count).T)
        weights[:] = 0
    return np.stack(sums)
