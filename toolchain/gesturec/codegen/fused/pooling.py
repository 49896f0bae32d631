"""Pooling on its own, four channels at a time where they come in fours."""

from collections.abc import Iterator
from functools import partial

from gesturec.codegen.fused.listing import (
    CALL_CYCLES,
    LONGEST_OFFSET,
    REGISTERS,
    SAVED_BYTES,
    Listing,
    add,
    move,
)
from gesturec.codegen.fused.schedule import Operation, allocate
from gesturec.codegen.fused.site import Site
from gesturec.codegen.fused.windows import Axis, stretches, taps_inside
from gesturec.codegen.kernel import Code, Kernel
from gesturec.codegen.text import render_code
from gesturec.model import AveragePool, MaxPool

_MOST_UNROLLED_TAPS = 120  # over all the kinds of edge window
_MOST_PACKED_TAPS = 256  # of int8 values in a 16-bit sum
_ROW, _PIXEL, _WORD = 1, 2, 3  # local labels


def kernels(site: Site) -> Iterator[Kernel]:
    layer, channels = site.layer, site.shape[2]
    if not isinstance(layer, MaxPool | AveragePool):
        return
    down, across = site.axes
    taps, pixels = taps_inside(down) * taps_inside(across), down.outputs * across.outputs
    rows, padded = taps_inside(down) * across.outputs, down.padded + across.padded

    def kernel(in_fours: bool, cycles: float, code: int, stack: int) -> Kernel:
        method, write = "fours" if in_fours else "plain loops", partial(_write, site, in_fours)
        stalls = site.stalls(code, 2, 0.1 * cycles)
        return Kernel(method, write, cycles, stalls, code, stack_bytes=stack)

    per_tap, per_row, per_output = (8, 5, 8) if site.dsp else (9, 8, 18)
    words, window = channels // 4, down.taps * across.taps
    if isinstance(layer, AveragePool):
        divides = padded or window.bit_count() > 1
        per_tap, per_output = 7, per_output + ((8 if site.dsp else 60) if divides else 4)
    per_channel = taps * per_tap + rows * per_row + pixels * per_output
    cycles = 30 + pixels * (6 + 10 * padded) + channels * per_channel
    yield kernel(False, cycles, 110 + 40 * padded, 56 if site.dsp else 72)
    if not site.dsp or channels % 4:
        return
    if isinstance(layer, AveragePool):
        if window <= _MOST_PACKED_TAPS and not padded:
            cycles = 30 + pixels * 12 + words * (4 * taps + 5 * rows + 48 * pixels)
            yield kernel(True, cycles, 260 + 12 * min(across.taps, 8), 56)
        return
    variants = [len(y.taps) * len(x.taps) for y in stretches(down) for x in stretches(across)]
    in_reach = down.taps * across.extent * channels <= LONGEST_OFFSET
    if site.clamp == (-128, 127) and sum(variants) <= _MOST_UNROLLED_TAPS and in_reach:
        cycles = CALL_CYCLES + 5 * down.outputs + pixels * 4 * (words > 1)
        cycles += words * (3 * taps + pixels * (3 + -(-window // 7)))
        yield kernel(True, cycles, 36 + 12 * sum(variants) + 34 * len(variants), SAVED_BYTES)


def _write(site: Site, in_fours: bool, symbol: str) -> Code:
    layer = site.layer
    assert isinstance(layer, MaxPool | AveragePool)
    down, across = site.axes
    maxima = in_fours and isinstance(layer, MaxPool)
    return render_code(
        "pooling.c.j2",
        symbol,
        site=site,
        in_fours=in_fours,
        assembly=_maxima(down, across, site.shape[2]) if maxima else "",
    )


def _maxima(down: Axis, across: Axis, channels: int) -> str:
    """Of (in, out). ip follows the window's first tap that is not padding, and lr the output."""
    code = Listing(("in", "out"), (), "r11, r10 and r9 count rows, columns and words")
    code.emit(["mov ip, r0", "mov lr, r1"])
    row_bytes, words = across.extent * channels, channels // 4
    at = 0  # where ip is in the input, on the first pass of each loop

    def repeat(counter: str, count: int, label: int) -> list[str]:
        """Opens a loop, and returns the instructions that close it."""
        if count == 1:
            return []
        code.emit(move(counter, count))
        code.loop(label)
        return [f"subs {counter}, #1", f"bne {label}b"]

    for rows in stretches(down):
        top = (down.start(rows.first) + rows.taps.start) * row_bytes
        code.section(f"{rows.length} output rows from row {rows.first}")
        code.emit(add("ip", top - at, "r0"))
        at = top
        next_row = repeat("r11", rows.length, _ROW)
        for columns in stretches(across):
            left = top + (across.start(columns.first) + columns.taps.start) * channels
            code.emit(add("ip", left - at, "r0"))
            next_pixel = repeat("r10", columns.length, _PIXEL)
            next_word = repeat("r9", words, _WORD)
            offsets = [
                y * row_bytes + x * channels
                for y in range(len(rows.taps))
                for x in range(len(columns.taps))
            ]
            code.emit(*allocate(list(_largest(offsets)), REGISTERS[2:9]))
            code.emit(["add ip, #4", *next_word] if next_word else [])
            code.emit(add("ip", (across.stride - bool(next_word)) * channels, "r0") + next_pixel)
            at = left + columns.length * across.stride * channels
        code.emit(add("ip", top + down.stride * row_bytes - at, "r0") + next_row)
        at = top + rows.length * down.stride * row_bytes
    return code.finish()


def _largest(offsets: list[int]) -> Iterator[Operation]:
    first, *others = (("ip", offset) for offset in offsets)
    for word in others:
        so_far, words = ("{1}", (word, first)) if word is others[0] else ("r0", (word,))
        yield Operation(f"ssub8 r1, {so_far}, {{0}}", words)
        yield Operation(f"sel r0, {so_far}, {{0}}", words)
    yield Operation("str r0, [lr], #4", ()) if others else Operation("str {0}, [lr], #4", (first,))
