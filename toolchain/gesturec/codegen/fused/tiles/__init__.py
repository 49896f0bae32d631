"""Register tiles for convolutions: two products an instruction.

The input is widened to 16 bits, whole or a band of rows at a time, and its zero point taken off.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gesturec.codegen.fused.ending import Ending
from gesturec.codegen.fused.schedule import Product
from gesturec.codegen.fused.site import Site
from gesturec.codegen.fused.tiles.assembly import STACK_BYTES, TileFunction
from gesturec.codegen.fused.tiles.bands import Band, bands_for
from gesturec.codegen.fused.tiles.geometry import (
    Geometry,
    Tiling,
    channel_groups,
    geometries,
    packed_weights,
    stack_height,
)
from gesturec.codegen.fused.tiles.pricing import portable_tiling, reads_runs, tilings
from gesturec.codegen.fused.windows import stretches
from gesturec.codegen.kernel import Code, Kernel, fetched_in_passes
from gesturec.codegen.text import render_code
from gesturec.model import Conv, DepthwiseConv


def kernels(site: Site) -> Iterator[Kernel]:
    if not isinstance(site.layer, Conv | DepthwiseConv) or not (ending := Ending(site)).fits:
        return
    price, may_widen = ending.price(site.dsp), site.may_be_wide(site.index + 1)
    for geometry in geometries(site):
        product: Product = "borrowed" if ending.borrows else "bytes"
        product = "depthwise" if geometry.kind == "depthwise" else product
        bands = list(bands_for(site, geometry))
        options = (
            tilings(geometry, product, price, site.waits)
            if site.dsp
            else [portable_tiling(geometry, product, price)]
        )
        for option in options:
            tiling = option.tiling
            constants = option.weight_bytes + 4 * ending.words * option.channels
            abreast = f", {tiling.abreast} abreast" * (tiling.abreast > 1)
            for band in bands:
                code = option.code_bytes + band.code_bytes
                fetched = fetched_in_passes(site.board, code + constants, band.calls)
                stalls = site.stalls(
                    fetched, 8 + code / 200 + option.channels / 2, 0.145 * option.cycles
                )
                # Only whole fours of channels have fixed places in a wide output.
                widens = may_widen and tiling.channels % 4 == 0 and option is options[0]
                for wide in (False, True) if widens else (False,):
                    yield Kernel(
                        f"{tiling.pixels}x{tiling.channels} tiles{band.manner}{abreast}",
                        partial(_write, site, geometry, tiling, product, ending, band, wide),
                        option.cycles + band.calls * option.call_cycles + band.cycles,
                        stalls + option.conflict_stalls,
                        code + constants,
                        scratch_bytes=4 * band.held * geometry.row_words,
                        stack_bytes=_stack_bytes(site, geometry, product, ending, band),
                        in_place=band.in_place,
                        wide_input=band.wide_input,
                        wide_output=wide,
                    )


def _stack_bytes(
    site: Site, geometry: Geometry, product: Product, ending: Ending, band: Band
) -> int:
    if site.dsp:
        return STACK_BYTES + band.stack_bytes
    if reads_runs(geometry, product) and not ending.needs_registers:
        return 168 if geometry.down.padded or geometry.across.padded else 120
    return 258


def _write(
    site: Site,
    geometry: Geometry,
    tiling: Tiling,
    product: Product,
    ending: Ending,
    band: Band,
    wide: bool,
    symbol: str,
) -> Code:
    borrowed = product == "borrowed"
    weights = packed_weights(site, geometry, tiling.channels, borrowed)
    if in_runs := reads_runs(geometry, product) and not site.dsp:
        weights = weights.swapaxes(2, 3)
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
        wide=wide,
        in_runs=in_runs,
        stretches=stretches(geometry.down),
        stack_height=stack_height(site),
        blank=np.full(site.shape[1] * site.shape[2], site.source.zero_point, np.int8),
        weights=weights,
        kernel_row=weights[0, 0].size,
        constants=ending.constants(channels, borrowed, centre=geometry.narrow),
        assembly=TileFunction(geometry, tiling, product, ending, wide).write() if site.dsp else "",
    )
