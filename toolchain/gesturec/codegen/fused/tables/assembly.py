"""The function that reads table entries by their indices, and pools them or adds them up."""

from collections.abc import Iterator
from functools import lru_cache

from gesturec.codegen.fused.halves import SELECT_EVEN_BYTES, narrow, store
from gesturec.codegen.fused.listing import REGISTERS, Listing, add, move
from gesturec.codegen.fused.schedule import Operation, allocate
from gesturec.codegen.fused.tables.lookup import Lookup

MOST_POOLED, MOST_ADDED = 9, 8  # each takes a register
_FEW = 4
_INDICES, _OUTPUTS = "ip", "lr"
_ROW, _PIXEL = 1, 2  # local labels


def write_reads(lookup: Lookup, channels: int, entry_bytes: int, bits: int, signed: bool) -> str:
    """Of (indices, out, table). `bits` shifts sums; `signed` entries are stored plus 128."""
    reads, row_bytes = lookup.reads(), lookup.pool_across.outputs * channels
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
    steps = [*add(_INDICES, 2 * lookup.pixel_step, "r2"), *add(_OUTPUTS, channels, "r2")]
    code.emit(loads, [f"mla {entry}, {entry}, {size}, {table}" for entry in entries], steps)
    code.emit(*_combined(lookup.whole, len(reads), channels, bits, signed))
    code.emit([] if roomy else [code.load(row_end, "row_end")])
    code.emit([f"cmp {_OUTPUTS}, {row_end}", f"bne {_PIXEL}b"])
    rest = lookup.row_step - lookup.pool_across.outputs * lookup.pixel_step
    code.emit([code.load("r0", "end"), *add(_INDICES, 2 * rest, "r1")])
    code.emit([f"cmp {_OUTPUTS}, r0", f"bne {_ROW}b"])
    return code.finish()


@lru_cache(maxsize=1024)
def pixel_price(whole: bool, reads: int, channels: int, signed: bool) -> tuple[float, int]:
    """Cycles and instructions for one output pixel."""
    groups = _combined(whole, reads, channels, 1, signed)
    instructions = (4 if reads <= _FEW else 7) + 2 * reads + sum(map(len, groups))
    return instructions + (2 if reads <= _FEW else 3) + len(groups) / 2 + (
        channels % 4 > 0
    ) * channels / 4, instructions


def _combined(whole: bool, reads: int, channels: int, bits: int, signed: bool) -> list[list[str]]:
    entries = REGISTERS[-reads:]
    operations = _maxima(entries, channels, signed) if whole else _sums(entries, channels, bits)
    return allocate(list(operations), REGISTERS[1 if whole else 2 : -reads - 3 * (reads <= _FEW)])


def _stores(register: str, channels: int, first: int) -> list[str]:
    return store(register, _OUTPUTS, first - channels, channels - first)


def _maxima(entries: tuple[str, ...], channels: int, signed: bool) -> Iterator[Operation]:
    for first in range(0, channels, 4):
        head, *others = ((entry, first) for entry in entries)
        if not others:
            yield from (Operation(line, (head,)) for line in _stores("{0}", channels, first))
            continue
        # The larger of two unsigned bytes is one of them, plus what the other exceeds it by.
        yield Operation("uqsub8 r0, {0}, {1}", (head, others[0]))
        yield Operation("add r0, {0}", (others[0],))
        for other in others[1:]:
            yield from (
                Operation(line, (other,)) for line in ("uqsub8 {0}, {0}, r0", "add r0, {0}")
            )
        lines = ["eor r0, r0, #0x80808080"] * signed + _stores("r0", channels, first)
        yield from (Operation(line, ()) for line in lines)


def _sums(entries: tuple[str, ...], channels: int, bits: int) -> Iterator[Operation]:
    table_bytes = -(-channels // 4) * 8
    for first in range(0, channels, 4):
        for half, total in enumerate(("r0", "r1")):
            words = [(e, n * table_bytes + 2 * first + 4 * half) for n, e in enumerate(entries)]
            yield Operation(f"add {total}, {{0}}, {{1}}", (words[0], words[1]))
            yield from (Operation(f"add {total}, {{0}}", (word,)) for word in words[2:])
        lines = narrow("r0", "r1", "#0x80008000", bits) + _stores("r0", channels, first)
        yield from (Operation(line, ()) for line in lines)
