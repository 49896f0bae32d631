"""A convolution of a binary image as table reads: the bits under a window are an index.

If the whole window makes one index, an entry is the finished output pixel, and max-pooling can
follow at once. A larger window is cut into patches, whose entries are sums to add up.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from gesturec.codegen.fused.halves import Halves, pack_bytes, pack_halves, store_word
from gesturec.codegen.fused.listing import CALL_CYCLES, SAVED_BYTES
from gesturec.codegen.fused.site import Site
from gesturec.codegen.fused.tables.assembly import (
    MOST_ADDED,
    MOST_POOLED,
    Pixel,
    pixel_price,
    write_reads,
)
from gesturec.codegen.fused.tables.lookup import Lookup, strips
from gesturec.codegen.fused.windows import Axis
from gesturec.codegen.kernel import Code, Kernel, fetched_at_random
from gesturec.codegen.memory import aligned
from gesturec.codegen.text import render_code
from gesturec.model import Conv, DepthwiseConv, MaxPool, Weighted

_MOST_BITS = 10
_MOST_TABLES = 16
_WIDEST_ROW = 160  # the code that indexes a row is unrolled
_MOST_CHANNELS = 124  # and so is the code for a pixel, which reaches 255 bytes back


def kernels(site: Site) -> Iterator[Kernel]:
    layer, depth = site.layer, site.shape[2]
    mixes_channels = isinstance(layer, Conv) or (isinstance(layer, DepthwiseConv) and depth == 1)
    if not (site.reads_bits and mixes_channels):
        return
    down, across = site.axes
    if across.reach * depth > _WIDEST_ROW or site.result[2] > _MOST_CHANNELS:
        return
    halves = Halves(site)
    for patch in dict.fromkeys(
        [(down.taps, across.taps), (1, across.taps), (1, min(2, across.taps)), (1, 1)]
    ):
        if math.prod(patch) * depth > _MOST_BITS or (patch[1] < across.taps and depth == 1):
            continue
        lookup = Lookup.of(down, across, patch)
        if lookup.whole or (halves.fits and len(lookup.corners()) <= _MOST_TABLES):
            yield from _widths(site, lookup, halves, layer_count=1)
        if lookup.whole and (pool := _pool_after(site)):
            yield from _widths(site, Lookup.of(down, across, patch, pool), halves, layer_count=2)


def _widths(site: Site, lookup: Lookup, halves: Halves, layer_count: int) -> Iterator[Kernel]:
    kernel = _kernel(site, lookup, halves, layer_count)
    yield kernel
    if _in_assembly(site, lookup, halves) and site.may_be_wide(site.index + layer_count):
        more = 3 * site.result[2] // 4  # instructions for each pixel
        yield replace(
            kernel,
            write=partial(_write, site, lookup, halves, True),
            cycles=kernel.cycles + more * lookup.pool_down.outputs * lookup.pool_across.outputs,
            flash_bytes=kernel.flash_bytes + 4 * more,
            wide_output=True,
        )


def _pool_after(site: Site) -> tuple[Axis, Axis] | None:
    layers, tensor = site.network.layers, site.index + 1
    if not site.only_feeds_next(tensor):
        return None
    pool = layers[tensor]
    if not isinstance(pool, MaxPool) or pool.activation != "none" or any(pool.padding[::2]):
        return None
    shapes = site.result, site.network.shapes[tensor + 1]
    return Axis.pair(pool, *shapes) if math.prod(pool.size) <= MOST_POOLED else None


def _in_assembly(site: Site, lookup: Lookup, halves: Halves) -> bool:
    can_add = halves.packed and len(lookup.corners()) <= MOST_ADDED
    return site.dsp and (lookup.whole or can_add) and max(lookup.reads()) < 2048


def _is_signed(site: Site, lookup: Lookup) -> bool:
    """Pooling compares unsigned bytes, so entries that can be negative are stored plus 128."""
    return lookup.whole and len(lookup.reads()) > 1 and site.clamp[0] < 0


def _indexing_price(site: Site, lookup: Lookup) -> tuple[float, float, int]:
    """Cycles, code and stack."""
    words = strips(lookup.across, lookup.patch, lookup.step, site.shape[2])
    sizes = [size for strip in words for _, size, _ in strip.loads]
    reading = 6.0 + 4 * lookup.down.padded + len(words) * (1 if site.dsp else 4)
    reading += 3 * sizes.count(1) + (5.7 if site.dsp else 18) * sizes.count(4)
    storing = 3 + lookup.columns * (2.2 if site.dsp else 5)
    cycles = 40 + lookup.down.reach * (reading + 3) + lookup.rows * storing
    code = 60 + (3.2 if site.dsp else 1.7) * (reading + storing * (1 + lookup.extra_rows))
    return cycles, code, 40 + 4 * max(0, len(words) - 3)


def _kernel(site: Site, lookup: Lookup, halves: Halves, layer_count: int) -> Kernel:
    down, across, patch, pool_down, pool_across = lookup
    depth, channels, reads = site.shape[2], site.result[2], len(lookup.reads())
    words, tables = aligned(channels) // 4, len(lookup.corners())
    cycles, code, stack = _indexing_price(site, lookup)
    if _in_assembly(site, lookup, halves):
        per_pixel, instructions = pixel_price(
            lookup.whole, reads, Pixel(channels, 1, _is_signed(site, lookup))
        )
        cycles += CALL_CYCLES + 9 * pool_down.outputs
        code, stack = code + 90 + 4 * instructions, max(stack, SAVED_BYTES + 8)
    else:
        per_word = 12 + 18 * (reads - 1) if lookup.whole else 12 * reads + halves.cycles
        per_pixel = 10 + 8 * reads + words * per_word
        code += 60 + 16 * reads + (36 * reads if lookup.whole else 16 * reads + halves.code_bytes)
        stack += 40 + 24 * reads if site.dsp else 64 if lookup.whole or halves.packed else 168
    cycles += pool_down.outputs * pool_across.outputs * per_pixel
    entry_bytes = words * (4 if lookup.whole else 8)
    table_bytes = tables * entry_bytes << math.prod(patch) * depth
    constants = halves.table_bytes * (not lookup.whole) + site.shape[1] * depth * down.padded
    # Noise is the worst input: it spreads the reads evenly over the entries.
    fetched, jumps = fetched_at_random(
        site.board, table_bytes, entry_bytes, down.outputs * across.outputs * tables
    )
    pooled = " and pooling" if layer_count > 1 else ""
    return Kernel(
        f"bit table{pooled}" if lookup.whole else f"{tables} bit tables",
        partial(_write, site, lookup, halves, False),
        cycles,
        site.stalls(
            code + constants + fetched, code / 50 + jumps, cycles * (0.08 if lookup.whole else 0.19)
        ),
        code + constants + table_bytes,
        scratch_bytes=2 * lookup.columns * lookup.rows,
        stack_bytes=stack,
        layer_count=layer_count,
    )


def _write(site: Site, lookup: Lookup, halves: Halves, wide: bool, symbol: str) -> Code:
    layer, sums, signed = site.layer, _patch_sums(site, lookup), _is_signed(site, lookup)
    assert isinstance(layer, Weighted) and layer.rescale
    if lookup.whole:
        outputs = layer.rescale.apply(sums + layer.bias) + site.output.zero_point
        table = pack_bytes(outputs.clip(*site.clamp) + 128 * signed)
    else:
        sums[:, 0] += halves.starts()
        table = pack_halves(sums)
    assembly = ""
    if _in_assembly(site, lookup, halves):
        assembly = write_reads(
            lookup, Pixel(layer.channels, halves.bits, signed, wide), table[0].nbytes
        )
    return render_code(
        "tables.c.j2",
        symbol,
        site=site,
        lookup=lookup,
        strips=strips(lookup.across, lookup.patch, lookup.step, site.shape[2]),
        halves=halves,
        tables={"table": table} | ({} if lookup.whole else halves.tables()),
        signed=signed,
        wide=wide,
        store_word=store_word,
        blank=np.zeros(site.shape[1] * site.shape[2], np.int8),
        assembly=assembly,
    )


def _patch_sums(site: Site, lookup: Lookup) -> np.ndarray:
    """By index, patch and channel. The bits of an index are in the order of a `Strip`."""
    assert isinstance(site.layer, Weighted)
    channels, (height, width) = site.result[2], lookup.patch
    left_over = site.layer.weights.reshape(channels, lookup.down.taps, lookup.across.taps, -1)
    left_over = left_over.astype(np.int64)
    count = height * width * site.shape[2]
    bits = np.arange(2**count)[:, None] >> np.arange(count) & 1
    sums = []
    for top, left in lookup.corners():
        weights = left_over[:, top : top + height, left : left + width]
        sums.append(bits @ weights[:, ::-1].transpose(0, 2, 3, 1).reshape(channels, count).T)
        weights[:] = 0
    return np.stack(sums, axis=1)
