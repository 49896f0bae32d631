"""The functions that add the weights of marked pixels, sixteen outputs at a time.

Both take (bits, out, columns, starts); the word before `starts` turns the sums into signed ones.
They leave outputs in `out` if the sums are packed, and else the sums.
"""

from collections.abc import Iterator

from gesturec.codegen.fused.halves import SELECT_EVEN_BYTES, Halves, narrow, store
from gesturec.codegen.fused.listing import REGISTERS, Listing, add, move
from gesturec.codegen.fused.schedule import Operation, allocate
from gesturec.codegen.memory import aligned

GROUP = 16  # sums that stay in eight registers

_ARGUMENTS = ("bits", "out", "columns", "starts")
_GROUP, _WORD, _PIXEL, _DONE = range(1, 5)  # local labels


def write_scanning(pixels: int, channels: int, halves: Halves) -> str:
    """Each group of outputs finds the marked pixels anew."""
    code = Listing(
        _ARGUMENTS, ("next", "base", "end", "groups", "flip"), "ip is the pixel's column"
    )
    column_bytes = aligned(channels)
    code.emit(["ldr r4, [r3, #-4]", code.store("r4", "flip")])
    code.emit(
        [f"add r0, #{4 * -(-pixels // 32)}", code.store("r0", "end"), *move("lr", column_bytes)],
        [*add("r2", 31 * column_bytes, "r0"), code.store("r2", "columns")],
        SELECT_EVEN_BYTES if halves.packed else [],
    )
    for groups, count in ((channels // GROUP, GROUP), (1, channels % GROUP)):
        if not groups * count:
            continue
        code.section(f"{groups} x {count} outputs")
        loops = count == GROUP < channels
        if loops:
            code.emit([*move("r0", groups), code.store("r0", "groups")])
            code.loop(_GROUP)
        pointers = {"r0": "starts", "r1": "bits", "ip": "columns"}
        code.emit([*map(code.load, pointers, pointers.values()), *_start(0, count)])
        code.loop(_WORD)
        code.emit(["ldr r3, [r1], #4", "add r2, ip, lr, lsl #5", code.store("r1", "next")])
        code.emit([code.store("r2", "base"), f"cbz r3, {_DONE}f"])
        code.loop(_PIXEL)
        code.emit(["clz r0, r3", "mls ip, r0, lr, ip", "lsl r3, r3, r0", "eors r3, #0x80000000"])
        code.emit(*allocate(list(_additions("ip", 0, count)), REGISTERS[:3]), [f"bne {_PIXEL}b"])
        pointers = {"r1": "next", "ip": "base", "r0": "end"}
        code.emit([f"{_DONE}:", *map(code.load, pointers, pointers.values())])
        code.emit(["cmp r1, r0", f"bne {_WORD}b"])
        _end(code, 0, count, halves)
        if loops:
            steps = {
                "out": GROUP if halves.packed else 2 * GROUP,
                "columns": GROUP,
                "starts": 2 * GROUP,
            }
            code.advance(steps, "groups", _GROUP)
    return code.finish()


def write_listing(pixels: int, channels: int, halves: Halves) -> str:
    """The marked pixels are listed once, after the bits, and each group has code of its own."""
    code = Listing(_ARGUMENTS, ("list", "flip"), "List each marked pixel's column, then a zero")
    column_bytes = aligned(channels)
    code.emit(["ldr r4, [r3, #-4]", code.store("r4", "flip")])
    code.emit(
        [f"add r6, r0, #{4 * -(-pixels // 32)}", "mov ip, r6", code.store("r6", "list")],
        ["mov r4, #0x80000000", *move("r5", column_bytes), *add("r2", 31 * column_bytes, "r7")],
    )
    code.loop(_WORD)
    code.emit(["ldr r7, [r0], #4", f"cbz r7, {_DONE}f"])
    code.loop(_PIXEL)
    code.emit(
        ["clz r1, r7", "lsr r3, r4, r1", "mls r1, r1, r5, r2", "eors r7, r3", "str r1, [ip], #4"],
        [f"bne {_PIXEL}b"],
        [f"{_DONE}:", "add r2, r2, r5, lsl #5", "cmp r0, r6", f"bne {_WORD}b", "str r7, [ip]"],
        SELECT_EVEN_BYTES if halves.packed else [],
    )
    for first in range(0, channels, GROUP):
        count = min(GROUP, channels - first)
        code.section(f"Outputs {first} to {first + count - 1}")
        code.emit([code.load("r0", "starts"), code.load("lr", "list"), *_start(first, count)])
        code.emit(["ldr r3, [lr], #4", "cmp r3, #0", f"beq {_DONE}f"])
        code.loop(_PIXEL)
        loads, additions = allocate(list(_additions("r3", first, count)), ("r0", "r1", "r2", "ip"))
        for leave in ([f"cbz r3, {_DONE}f"], ["cmp r3, #0", f"bne {_PIXEL}b", f"{_DONE}:"]):
            code.emit([*loads, "ldr r3, [lr], #4"], additions, leave)
        _end(code, first, count, halves)
    return code.finish()


def _lanes(first: int, count: int) -> Iterator[tuple[int, str, str]]:
    """Each four outputs' first, and the registers of their even and odd sums."""
    return zip(range(first, first + count, 4), REGISTERS[4::2], REGISTERS[5::2], strict=False)


def _start(first: int, count: int) -> Iterator[str]:
    for output, even, odd in _lanes(first, count):
        yield from (f"ldr {even}, [r0, #{2 * output}]", f"ldr {odd}, [r0, #{2 * output + 4}]")


def _additions(column: str, first: int, count: int) -> Iterator[Operation]:
    for output, even, odd in _lanes(first, count):
        yield Operation(f"sxtab16 {even}, {even}, {{0}}", ((column, output),))
        yield Operation(f"sxtab16 {odd}, {odd}, {{0}}, ror #8", ((column, output),))


def _end(code: Listing, first: int, count: int, halves: Halves) -> None:
    code.emit([code.load("r0", "out"), code.load("r1", "flip")])
    for output, even, odd in _lanes(first, count):
        if halves.packed:
            stores = store(even, "r0", output, first + count - output)
            code.emit(narrow(even, odd, "r1", halves.bits) + stores)
        else:
            code.emit([f"str {even}, [r0, #{2 * output}]", f"str {odd}, [r0, #{2 * output + 4}]"])
