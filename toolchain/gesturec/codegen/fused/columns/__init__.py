"""A dense layer on a binary image: add up the weights of the set pixels, and skip the rest.

If most pixels are set, the weights of the clear ones are taken from the total instead, so no
input costs more than half of them.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gesturec.codegen.fused.columns.assembly import GROUP, write_listing, write_scanning
from gesturec.codegen.fused.halves import Halves, pack_bytes, pack_halves, whole_words
from gesturec.codegen.fused.listing import CALL_CYCLES, SAVED_BYTES
from gesturec.codegen.fused.site import Site
from gesturec.codegen.kernel import Code, Kernel
from gesturec.codegen.memory import aligned
from gesturec.codegen.text import render_code
from gesturec.model import Dense

_MOST_PIXELS = 1016  # pixels are counted in four bytes side by side
_MOST_LISTED_OUTPUTS = 512
_TO_SIGNED = np.uint32(0x80008000)


def kernels(site: Site) -> Iterator[Kernel]:
    layer = site.layer
    if not (isinstance(layer, Dense) and site.reads_bits and site.input_size <= _MOST_PIXELS):
        return
    if (halves := Halves(site)).fits:
        if site.dsp:
            yield _kernel(site, halves, listed=False)
        if layer.channels <= _MOST_LISTED_OUTPUTS:
            yield _kernel(site, halves, listed=True)


def _kernel(site: Site, halves: Halves, listed: bool) -> Kernel:
    pixels, channels = site.input_size, site.output_size
    words, groups = aligned(channels) // 4, -(-channels // GROUP)
    bit_words, marked = -(-pixels // 32), pixels // 2
    cycles = 35 + CALL_CYCLES + 1.45 * pixels + 10 * words
    code = 200 + 4 * min(pixels, 32 + pixels % 32)
    if not site.dsp:
        cycles, code = 80 + 19 * pixels + words * (14 + 23 * marked), 780
    elif listed:
        cycles += 14 * bit_words + 12 * groups + marked * (7 + 3 * words + 4 * groups)
        code += 70 + 52 * groups + 64 * words
    else:
        cycles += groups * (22 + 15 * bit_words) + marked * (3 * words + 7 * groups + words // 4)
        parts = (channels >= GROUP) + (channels % GROUP > 0)
        code += 40 + 80 * parts + 52 * min(words, 4 + words % 4) + 30 * (groups > 1)
    in_c = not (site.dsp and halves.packed)
    if in_c:
        cycles, code = cycles + words * (8 + halves.cycles), code + halves.code_bytes
    constants = 16 * words + halves.table_bytes
    # Each group reads its own part of every marked column. A line may hold parts of two.
    read = min(4 * words * pixels, marked * (4 * words + 12 * (words % 4 > 0)))
    jumps = read / 16 * (0.5 if groups == 1 else 1 if words % 4 == 0 else 0.7)
    scratch_words = 2 * words * (site.dsp and in_c) + bit_words + (marked + 1) * listed
    return Kernel(
        "set-pixel columns" + (", listed" if listed else ""),
        partial(_write, site, halves, listed),
        cycles,
        site.stalls(code + constants / 2 + read, code / 50 + jumps, 0.24 * cycles),
        code + constants + 4 * words * pixels,
        scratch_bytes=4 * scratch_words,
        stack_bytes=SAVED_BYTES + (60 if in_c else 20),
    )


def _write(site: Site, halves: Halves, listed: bool, symbol: str) -> Code:
    layer = site.layer
    assert isinstance(layer, Dense)
    starts = whole_words(halves.starts())
    totals = starts + whole_words(layer.weights.sum(axis=1, dtype=np.int64))
    tables = {
        "columns": pack_bytes(layer.weights.T),
        "starts": np.hstack([_TO_SIGNED, pack_halves(starts), ~_TO_SIGNED, ~pack_halves(totals)]),
    }
    write_assembly = write_listing if listed else write_scanning
    return render_code(
        "columns.c.j2",
        symbol,
        tables=tables | halves.tables(),
        halves=halves,
        pixels=site.input_size,
        channels=layer.channels,
        listed=listed,
        assembly=write_assembly(site.input_size, layer.channels, halves) if site.dsp else "",
    )
