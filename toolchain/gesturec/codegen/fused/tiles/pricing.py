"""The tilings worth trying for a layer, and what each costs, from its shapes alone."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from gesturec.codegen.fused.listing import LONGEST_OFFSET
from gesturec.codegen.fused.schedule import Product, pair_price
from gesturec.codegen.fused.site import Waits
from gesturec.codegen.fused.tiles.geometry import Geometry, Tiling, runs
from gesturec.codegen.fused.windows import taps_inside

_LOOP_CYCLES, _LOOP_BYTES = 4.8, 16
_LARGEST_CODE = 3600  # more would not stay in a flash cache of 4 KB
_SMALL_PASS_BYTES = 200
_DRIVER_BYTES = 60
_SMALL_WINDOW_PAIRS = 16  # beside so few, the turn of a loop over tiles counts


class Priced(NamedTuple):
    """`call_cycles` are paid each time the tile function is called, and `cycles` once in all."""

    tiling: Tiling
    cycles: float
    call_cycles: float
    code_bytes: float
    weight_bytes: int
    channels: int  # with those that are computed twice
    conflict_stalls: float = 0


@lru_cache(maxsize=4096)
def tilings(
    geometry: Geometry, product: Product, ending: tuple[float, float], waits: Waits
) -> tuple[Priced, ...]:
    """The fastest, the smallest and one between. `ending` is `Ending.price`."""
    options = list(all_tilings(geometry, product, ending, waits))
    if not options:
        return ()
    return tuple(
        dict.fromkeys(
            min(
                options,
                key=lambda o: (
                    o.cycles
                    + o.call_cycles
                    + o.conflict_stalls
                    + worth * (o.code_bytes + o.weight_bytes)
                ),
            )
            for worth in (waits.byte, 8, 1e6)
        )
    )


def all_tilings(
    geometry: Geometry, product: Product, ending: tuple[float, float], waits: Waits
) -> Iterator[Priced]:
    small = geometry.down.taps * geometry.across.taps * geometry.pairs <= _SMALL_WINDOW_PAIRS
    for pixels, channels in _shapes(geometry):
        for abreast in (1, 2, 4) if small else (1,):
            if abreast == 1 or abreast * pixels <= geometry.across.outputs:
                yield from _unrollings(geometry, product, pixels, channels, abreast, ending, waits)


def reads_runs(geometry: Geometry, product: Product) -> bool:
    """Whether code without assembly can take a whole kernel row in one loop."""
    return geometry.narrow and product == "borrowed"


def portable_tiling(geometry: Geometry, product: Product, ending: tuple[float, float]) -> Priced:
    """The C that stands in for the assembly takes two channels at a time, or four if depthwise."""
    size = 4 if geometry.kind == "depthwise" else 2
    groups = -(-geometry.channels // size)
    taps = taps_inside(geometry.down) * taps_inside(geometry.across)
    pixels = geometry.down.outputs * geometry.across.outputs
    per_tap = {"depthwise": 55, "stacked": 38, "conv": 26 + 38 * geometry.pairs}[geometry.kind]
    calls = 0
    if reads_runs(geometry, product):
        per_tap, calls = 27 * geometry.pairs, taps_inside(geometry.down) * geometry.across.outputs
    cycles = groups * (taps * per_tap + 52 * calls + pixels * (40 + size * ending[0]))
    weights = groups * 4 * geometry.down.taps * geometry.across.taps * geometry.pairs
    return Priced(Tiling(1, size, 1), cycles, 60, 560, weights, groups * size)


def _shapes(geometry: Geometry) -> Iterator[tuple[int, int]]:
    """Pixels by channels. Eight sums leave four registers for operands."""
    columns, channels = geometry.across.outputs, geometry.channels
    if geometry.kind == "depthwise":
        yield min(columns, 2), 4
    elif columns == 1:
        yield from ((1, size) for size in (8, 6, 4) if size < channels + 2 or size == 4)
    else:
        yield 2, 4
        if columns > 2 or channels % 4:
            yield min(columns, 3), 2


def _unrollings(
    geometry: Geometry,
    product: Product,
    pixels: int,
    channels: int,
    abreast: int,
    ending: tuple[float, float],
    waits: Waits,
) -> Iterator[Priced]:
    down, across, pairs = geometry.down, geometry.across, geometry.pairs
    reach = (pixels * across.stride + across.taps) * 4 * geometry.pixel_words
    if (
        across.taps * across.outputs > 1
        and max(reach, 2 * pixels * geometry.channels) > LONGEST_OFFSET
    ):
        return
    if across.taps * channels * 2 > LONGEST_OFFSET // 4:
        return
    pair_cycles = pair_bytes = row_cycles = code = tiles = 0.0
    row = runs(across, pixels, abreast)
    for run in row:
        cycles, instructions = pair_price(
            product, run.pixels, channels, run.taps, across.stride, geometry.narrow
        )
        count = run.length * run.abreast
        pair_cycles += count * cycles
        pair_bytes += 4 * instructions * run.abreast
        around = 6 + run.pixels * channels * (1 + ending[0]) + channels * ending[1]
        row_cycles += count * around + (8 * run.length + 4 if run.length > 1 else 0)
        code += 4 * around * run.abreast + (40 if run.length > 1 else 0)
        tiles += count
    groups = -(-geometry.channels // channels)
    loops_rows = down.outputs > 1
    kernel_rows = groups * taps_inside(down)
    fixed = kernel_rows * pairs * pair_cycles + groups * down.outputs * (
        row_cycles + (10 if row[-1].length > 1 else 8) * loops_rows
    )
    call = 30 + groups * (
        15 * (groups > 1) + 3 * bool(geometry.channels % channels) + 12 * loops_rows
    )
    code += 20 + 64 * (groups > 1) + 60 * loops_rows
    words = 1 if product == "depthwise" else channels // 2
    weights = groups * down.taps * across.taps * pairs * words * 4

    def priced(tiling: Tiling, cycles: float, size: float) -> Priced:
        # In each cache set that holds two lines of code, weights and code evict each other.
        crowded = (
            max(0, (code + size + _DRIVER_BYTES) / waits.way_bytes - 1) if waits.way_bytes else 0
        )
        conflicts = crowded * weights * down.outputs * (waits.byte + waits.jump / 12)
        tiling = tiling._replace(abreast=abreast)
        return Priced(
            tiling, fixed + cycles, call, code + size, weights, groups * channels, conflicts
        )

    whole = pairs * pair_bytes
    # Without a loop, a channel's sums share one load of their first value.
    shared = groups * down.outputs * (across.outputs - tiles) * channels
    fits = reach + (down.taps - 1) * 4 * geometry.row_words <= LONGEST_OFFSET
    if down.taps > 1 and fits and code + down.taps * whole <= _LARGEST_CODE:
        exits = 4 * down.padded * groups * down.outputs * tiles
        yield priced(Tiling(pixels, channels, pairs, True), exits - shared, down.taps * whole)
    outer = _LOOP_CYCLES * kernel_rows * tiles * (down.taps > 1)
    copies = sum(run.abreast for run in row)
    outer_bytes = _LOOP_BYTES * copies * (down.taps > 1)
    if code + whole <= _LARGEST_CODE or pairs <= 2:
        yield priced(Tiling(pixels, channels, pairs), outer or -shared, whole + outer_bytes)
    # A longer pass saves loop cycles, and costs the wait for its code.
    passes = _LOOP_CYCLES * kernel_rows * tiles * pairs
    balanced = min(math.sqrt(passes / (pair_bytes * (waits.byte + 0.02))), 1900 / pair_bytes)
    for longest in {int(balanced), int(_SMALL_PASS_BYTES / pair_bytes)} if pairs > 2 else ():
        least = 2 if geometry.narrow else 1  # a word of int8 inputs is two pairs
        longest = max(1, min(longest, pairs // 2) // least)
        unroll = least * min(
            range(longest, longest * 2 // 3, -1), key=lambda n: pairs % (least * n)
        )
        inner = kernel_rows * tiles * (3 + (_LOOP_CYCLES + 0.5) * (pairs // unroll))
        size = (unroll + pairs % unroll) * pair_bytes + (_LOOP_BYTES + 10) * copies
        yield priced(Tiling(pixels, channels, unroll), outer + inner, size + outer_bytes)
