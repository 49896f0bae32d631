"""A dense layer on a binary image: add up the weights of the set pixels, and skip the rest.

If most pixels are set, the weights of the clear ones are taken from the total instead, so no
input costs more than half of them.
"""

from collections.abc import Iterator

import numpy as np

from gesturec.codegen.fused.halves import Halves, pack_bytes, pack_halves, whole_words
from gesturec.codegen.fused.site import Site
from gesturec.codegen.kernel import Code, Kernel
from gesturec.codegen.memory import aligned
from gesturec.codegen.text import render_code
from gesturec.model import Dense

_GROUP_WORDS = 4  # sixteen sums stay in eight registers
_MOST_PIXELS = 1016  # pixels are counted in four bytes side by side


def kernels(site: Site) -> Iterator[Kernel]:
    layer, pixels = site.layer, site.input_size
    if not (isinstance(layer, Dense) and site.reads_bits and pixels <= _MOST_PIXELS):
        return
    if not (halves := Halves(site)).fits:
        return
    words = aligned(layer.channels) // 4
    groups, bit_words, listed = -(-words // _GROUP_WORDS), -(-pixels // 32), pixels // 2

    def write(symbol: str) -> Code:
        starts = whole_words(halves.starts())
        totals = starts + whole_words(layer.weights.sum(axis=1, dtype=np.int64))
        tables = {
            "columns": pack_bytes(layer.weights.T),
            "starts": np.stack([pack_halves(starts), ~pack_halves(totals)]),
        }
        return render_code(
            "columns.c.j2",
            symbol,
            tables=tables | halves.tables(),
            halves=halves,
            pixels=pixels,
            channels=layer.channels,
            words=words,
            group_words=_GROUP_WORDS,
        )

    if site.dsp:
        cycles = 60 + pixels * 1.4 + listed * (11 + 3.3 * words + 7 * groups)
    else:
        cycles = 60 + pixels * 6 + listed * (24 + 22 * words + 10 * groups)
    cycles += 20 * groups + words * (12 + halves.cycles)
    code = 300 + 130 * (1 + (words % _GROUP_WORDS > 0)) + halves.code_bytes
    constants = 16 * words + halves.table_bytes
    read = min(4 * words * pixels, listed * (4 * words + 8))
    yield Kernel(
        "set-pixel columns",
        write,
        cycles,
        site.stalls(code + constants / 2 + read, jumps=6 + read / 16),
        code + constants + 4 * words * pixels,
        scratch_bytes=4 * (bit_words + listed + 2 * words),
        stack_bytes=64,
    )
