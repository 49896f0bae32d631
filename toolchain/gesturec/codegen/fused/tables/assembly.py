"""The function that reads table entries by their indices, and pools them or adds them up."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from gesturec.codegen.fused.halves import SELECT_EVEN_BYTES, narrow, store
from gesturec.codegen.fused.listing import REGISTERS, Listing, add, move
from gesturec.codegen.fused.schedule import Operation, allocate
from gesturec.codegen.fused.tables.lookup import Lookup

MOST_POOLED, MOST_ADDED = 9, 8  # each takes a register
_FEW = 4
_INDICES, _OUTPUTS = "ip", "lr"
_ROW, _PIXEL = 1, 2  # local labels


class Pixel(NamedTuple):
    """An output pixel. `bits` shifts sums, and `signed` entries are stored plus 128."""

    channels: int
    bits: int
    signed: bool
    wide: bool = False

    @property
    def size(self) -> int:
        return self.channels << self.wide


def write_reads(lookup: Lookup, pixel: Pixel, entry_bytes: int) -> str:
    """Of (indices, out, table)."""
    reads, row_bytes = lookup.reads(), lookup.pool_across.outputs * pixel.size
    entries = REGISTERS[-len(reads) :]
    code = Listing(("indices", "out", "table"), ("row_end", "end"), "For each output pixel")
    code.emit(
        [f"mov {_INDICES}, r0", f"mov {_OUTPUTS}, r1", *([] if lookup.whole else SELECT_EVEN_BYTES)]
    )
    code.emit([*add("r1", lookup.pool_down.outputs * row_bytes, "r0"), code.store("r1", "end")])
    # With few entries, registers are left to keep these three from pixel to pixel.
    roomy = len(reads) <= _FEW
    table, size, row_end = REGISTERS[-len(reads) - 3 : -len(reads)] if roomy else ("r0", "r1", "r0")
    loads = [
        f"ldrh {entry}, [{_INDICES}, #{2 * n}]" for entry, n in zip(entries, reads, strict=True)
    ]
    if roomy:
        code.emit([f"mov {table}, r2", *move(size, entry_bytes)])
    else:
        loads = [code.load(table, "table"), *loads, *move(size, entry_bytes)]
    code.loop(_ROW)
    code.emit([f"mov {row_end}, {_OUTPUTS}", *add(row_end, row_bytes, "r1")])
    code.emit([] if roomy else [code.store(row_end, "row_end")])
    code.loop(_PIXEL)
    steps = [*add(_INDICES, 2 * lookup.pixel_step, "r2"), *add(_OUTPUTS, pixel.size, "r2")]
    code.emit(loads, [f"mla {entry}, {entry}, {size}, {table}" for entry in entries], steps)
    code.emit(*_combined(lookup.whole, len(reads), pixel))
    code.emit([] if roomy else [code.load(row_end, "row_end")])
    code.emit([f"cmp {_OUTPUTS}, {row_end}", f"bne {_PIXEL}b"])
    rest = lookup.row_step - lookup.pool_across.outputs * lookup.pixel_step
    code.emit([code.load("r0", "end"), *add(_INDICES, 2 * rest, "r1")])
    code.emit([f"cmp {_OUTPUTS}, r0", f"bne {_ROW}b"])
    return code.finish()


@lru_cache(maxsize=1024)
def pixel_price(whole: bool, reads: int, pixel: Pixel) -> tuple[float, int]:
    """Cycles and instructions for one output pixel."""
    groups = _combined(whole, reads, pixel)
    instructions = (4 if reads <= _FEW else 7) + 2 * reads + sum(map(len, groups))
    unaligned = pixel.channels / 4 if pixel.channels % 4 else 0
    return instructions + (2 if reads <= _FEW else 3) + len(groups) / 2 + unaligned, instructions


def _combined(whole: bool, reads: int, pixel: Pixel) -> list[list[str]]:
    operations = (_maxima if whole else _sums)(REGISTERS[-reads:], pixel)
    return allocate(list(operations), REGISTERS[1 if whole else 2 : -reads - 3 * (reads <= _FEW)])


def _stores(four: str, spare: str, pixel: Pixel, first: int) -> list[str]:
    """The pointer is already past the pixel."""
    offset = (first << pixel.wide) - pixel.size
    if not pixel.wide:
        return store(four, _OUTPUTS, offset, pixel.channels - first)
    lines = [f"sxtb16 {spare}, {four}", f"sxtb16 {four}, {four}, ror #8"]
    return lines + store(spare, _OUTPUTS, offset, 4) + store(four, _OUTPUTS, offset + 4, 4)


def _maxima(entries: tuple[str, ...], pixel: Pixel) -> Iterator[Operation]:
    for first in range(0, pixel.channels, 4):
        head, *others = ((entry, first) for entry in entries)
        if not others:
            yield from (Operation(line, (head,)) for line in _stores("{0}", "r0", pixel, first))
            continue
        # The larger of two unsigned bytes is one of them, plus what the other exceeds it by.
        yield Operation("uqsub8 r0, {0}, {1}", (head, others[0]))
        yield Operation("add r0, {0}", (others[0],))
        for other in others[1:]:
            yield Operation("uqsub8 {0}, {0}, r0", (other,))
            yield Operation("add r0, {0}", (other,))
        lines = ["eor r0, r0, #0x80808080"] * pixel.signed + _stores("r0", "{0}", pixel, first)
        yield from (Operation(line, (others[-1],)) for line in lines)


def _sums(entries: tuple[str, ...], pixel: Pixel) -> Iterator[Operation]:
    table_bytes = -(-pixel.channels // 4) * 8
    for first in range(0, pixel.channels, 4):
        for half, total in enumerate(("r0", "r1")):
            words = [(e, n * table_bytes + 2 * first + 4 * half) for n, e in enumerate(entries)]
            yield Operation(f"add {total}, {{0}}, {{1}}", (words[0], words[1]))
            yield from (Operation(f"add {total}, {{0}}", (word,)) for word in words[2:])
        lines = narrow("r0", "r1", "#0x80008000", pixel.bits) + _stores("r0", "r1", pixel, first)
        yield from (Operation(line, ()) for line in lines)
