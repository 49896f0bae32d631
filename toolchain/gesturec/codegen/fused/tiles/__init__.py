"""Register tiles for convolutions: two products an instruction.

The input is widened to 16 bits, whole or a band of rows at a time, and its zero point taken off.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from gesturec.codegen.fused.ending import Ending
from gesturec.codegen.fused.schedule import Product
from gesturec.codegen.fused.site import Site
from gesturec.codegen.fused.tiles.assembly import STACK_BYTES, TileFunction
from gesturec.codegen.fused.tiles.geometry import (
    Geometry,
    Tiling,
    channel_groups,
    geometries,
    packed_weights,
)
from gesturec.codegen.fused.tiles.pricing import portable_tiling, tilings
from gesturec.codegen.fused.windows import stretches
from gesturec.codegen.kernel import Code, Kernel, fetched_in_passes
from gesturec.codegen.text import render_code
from gesturec.model import Conv, DepthwiseConv


class _Band(NamedTuple):
    """Scratch holds `held` input rows, which give `rows` output rows; None for the whole image."""

    rows: int | None
    held: int
    calls: int
    cycles: float
    code_bytes: float
    in_place: bool


def kernels(site: Site) -> Iterator[Kernel]:
    if not isinstance(site.layer, Conv | DepthwiseConv) or not (ending := Ending(site)).fits:
        return
    price = ending.price(site.dsp)
    for geometry in geometries(site):
        product: Product = "borrowed" if ending.borrows else "bytes"
        product = "depthwise" if geometry.kind == "depthwise" else product
        bands = list(_bands(site, geometry))
        options = (
            tilings(geometry, product, price, site.waits)
            if site.dsp
            else [portable_tiling(geometry, price)]
        )
        for option in options:
            tiling = option.tiling
            constants = option.weight_bytes + 4 * ending.words * option.channels
            for band in bands:
                code = option.code_bytes + band.code_bytes
                fetched = fetched_in_passes(site.board, code + constants, band.calls)
                yield Kernel(
                    f"{tiling.pixels}x{tiling.channels} tiles{_manner(geometry, band)}",
                    partial(_write, site, geometry, tiling, product, ending, band),
                    option.cycles + band.calls * option.call_cycles + band.cycles,
                    site.stalls(fetched, 8 + code / 200 + option.channels / 2, 0.09 * option.cycles)
                    + option.conflict_stalls,
                    code + constants,
                    scratch_bytes=4 * band.held * geometry.row_words,
                    stack_bytes=STACK_BYTES
                    + (16 if geometry.narrow else 64 if band.rows else 40)
                    + 48 * (not site.dsp),
                    in_place=band.in_place,
                )


def _manner(geometry: Geometry, band: _Band) -> str:
    return ", unpacking" if geometry.narrow else ", by rows" if band.rows else ""


def _bands(site: Site, geometry: Geometry) -> Iterator[_Band]:
    down, depth = geometry.down, geometry.depth
    calls = len(stretches(down))
    if geometry.narrow:
        yield _Band(None, 0, calls, 10 + 12 * calls, 12 + 20 * calls, False)
        return
    if geometry.kind == "gathered":
        per_pixel = 3 + (2.3 + bool(site.source.zero_point)) * depth
        edges = len(stretches(site.axes[1]))
        code = 90 + 3 * (1 + edges) * per_pixel
    elif depth % 4:
        per_pixel, code = 6 + 1.7 * depth + depth % 4, 110
    else:
        per_pixel, code = 1.7 * depth, 100
    used = min(down.extent, down.reach - down.before)
    widening = 25 + used * geometry.across.extent * per_pixel * (1 if site.dsp else 4)
    yield _Band(None, used, calls, widening + 12 * calls, code + 20 * calls, True)
    input_row, output_row = site.input_size // down.extent, site.output_size // down.outputs
    # An output row may only overwrite input rows that are already in scratch.
    in_place = all(
        (y + 1) * output_row <= (down.start(y) + down.taps) * input_row
        for y in (0, down.outputs - 1)
    )
    for rows in (4, 1):
        held = (rows - 1) * down.stride + down.taps
        if held < used:
            calls = sum(-(-stretch.count // rows) for stretch in stretches(down))
            moved = (down.outputs / rows) * max(0, down.taps - down.stride) * geometry.row_words
            cycles = widening + 70 * calls + moved * (3.2 if site.dsp else 14)
            yield _Band(rows, held, calls, cycles, code + 220, in_place)


def _write(
    site: Site,
    geometry: Geometry,
    tiling: Tiling,
    product: Product,
    ending: Ending,
    band: _Band,
    symbol: str,
) -> Code:
    layer, borrowed = site.layer, product == "borrowed"
    assert isinstance(layer, Conv | DepthwiseConv)
    weights = packed_weights(layer, geometry, tiling.channels, borrowed)
    channels = channel_groups(geometry.channels, tiling.channels).ravel()
    return render_code(
        "tiles.c.j2",
        symbol,
        site=site,
        geometry=geometry,
        tiling=tiling,
        product=product,
        ending=ending,
        band=band,
        stretches=stretches(geometry.down),
        gathered=site.axes[1],
        gathered_stretches=stretches(site.axes[1]),
        weights=weights,
        kernel_row=weights[0, 0].size,
        constants=ending.constants(channels, borrowed, centre=geometry.narrow),
        assembly=TileFunction(geometry, tiling, product, ending).write() if site.dsp else "",
    )
