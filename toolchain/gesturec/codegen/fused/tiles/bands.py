"""How much of the input is widened at a time, and what that costs."""

from collections.abc import Iterator
from typing import NamedTuple

from gesturec.codegen.fused.site import Site
from gesturec.codegen.fused.tiles.geometry import Geometry, stack_height
from gesturec.codegen.fused.windows import stretches

_ROWS_AT_A_TIME = (4, 1)
_MANY_VALUES = 512


class Band(NamedTuple):
    """Scratch holds `held` rows, which give `rows` output rows; None for the whole image."""

    manner: str
    rows: int | None
    held: int
    calls: int
    cycles: float
    code_bytes: float
    stack_bytes: int
    in_place: bool = False
    wide_input: bool = False
    many: bool = False  # widened in long passes


def bands_for(site: Site, geometry: Geometry) -> Iterator[Band]:
    calls = len(stretches(geometry.down))
    direct = Band(", unpacking", None, 0, calls, 10 + 12 * calls, 24 + 28 * calls, 32)
    if geometry.narrow:
        yield direct
    elif geometry.kind == "stacked":
        yield from _stacked(site, geometry)
    else:
        yield from _widened(site, geometry)
        if site.may_be_wide(site.index):
            yield direct._replace(manner=", handed wide", wide_input=True)


def _widened(site: Site, geometry: Geometry) -> Iterator[Band]:
    down, depth = geometry.down, geometry.depth
    per_pixel, code = (6 + 1.7 * depth + depth % 4, 130) if depth % 4 else (1.65 * depth, 120)
    used, calls = min(down.extent, down.reach - down.before), len(stretches(down))
    widening = 25 + used * geometry.across.extent * per_pixel * (1 if site.dsp else 4)
    whole = Band("", None, used, calls, widening + 12 * calls, code + 28 * calls, 40, True)
    values = used * geometry.across.extent * depth
    if site.dsp and depth % 4 == 0 and values >= _MANY_VALUES:
        size = whole.code_bytes + 200 + 90 * (values % 64 >= 16)
        yield whole._replace(cycles=whole.cycles - 0.25 * values, code_bytes=size, many=True)
    yield whole
    input_row, output_row = site.input_size // down.extent, site.output_size // down.outputs
    # An output row may only overwrite input rows that are already in scratch.
    in_place = all(
        (y + 1) * output_row <= (down.start(y) + down.taps) * input_row
        for y in (0, down.outputs - 1)
    )
    shared_rows = max(0, down.taps - down.stride)
    for rows in _ROWS_AT_A_TIME:
        held = (rows - 1) * down.stride + down.taps
        if held < used:
            calls = sum(-(-stretch.length // rows) for stretch in stretches(down))
            moved = down.outputs / rows * shared_rows * geometry.row_words
            cycles = widening + 65 * calls + moved * (3.2 if site.dsp else 14)
            size = code + 190 + 130 * bool(shared_rows)
            yield Band(", by rows", rows, held, calls, cycles, size, 80, in_place)


def _stacked(site: Site, geometry: Geometry) -> Iterator[Band]:
    (down, across), depth = site.axes, site.shape[2]
    values = min(across.extent, across.reach - across.before) * depth
    per_value = (2.3 if site.dsp else 7) + bool(site.source.zero_point)
    stacking = down.outputs * (8 + down.taps * (12 + values * per_value))
    code = 190 + 8 * min(values, 32 + values % 32) + across.extent * depth * down.padded
    gaps = stack_height(site) > down.taps * depth
    for rows in dict.fromkeys(min(rows, down.outputs) for rows in _ROWS_AT_A_TIME):
        calls = -(-down.outputs // rows)
        cleared = geometry.row_words - (0 if gaps else values * down.taps // 2)
        cycles = 30 + stacking + 22 * calls + 3.5 * rows * cleared
        yield Band(", stacked", rows, rows, calls, cycles, code, 72)
