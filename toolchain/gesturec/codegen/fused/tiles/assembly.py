"""The Thumb-2 function that runs a layer's tiles over some output rows.

It is all assembly, so that it has fourteen registers with any compiler and any flags. Its loops
are, from the outside in: groups of channels, output rows, tiles, kernel rows, pairs. Channels come
first so that a group's weights stay in the flash cache. Loop state lives on the stack.
"""

import textwrap
from collections.abc import Iterable

from gesturec.codegen.fused.tiles.ending import CONSTANTS, OUTPUTS, Ending, move
from gesturec.codegen.fused.tiles.geometry import Geometry, Run, Tiling, runs
from gesturec.codegen.fused.tiles.schedule import INPUTS, WEIGHTS, Product, Tile
from gesturec.codegen.fused.windows import stretches

LONGEST_OFFSET = 4095

_LOCALS = ("tile_in", "tile_out", "rows_end", "pairs_end", "tiles", "rows_left", "channels")
_FRAME = (*_LOCALS, "in", "out", "weights", "constants", *["saved"] * 9, "rows", "kernel_rows")
STACK_BYTES = 4 * len(_FRAME)

_GROUP, _ROW, _TILE, _KERNEL_ROW, _PAIRS, _DONE = range(1, 7)  # local labels
_STATEMENT_LINES = 36  # keeps each string within the 4095 characters that C99 promises


def write_assembly(geometry: Geometry, tiling: Tiling, product: Product, ending: Ending) -> str:
    """The statements of a naked function of (in, out, weights, constants, rows, kernel_rows)."""
    return _Function(geometry, tiling, product, ending).text()


def _slot(name: str) -> str:
    return f"[sp, #{4 * _FRAME.index(name)}]"


def _add(register: str, amount: int, spare: str = "r3") -> list[str]:
    name = "add" if amount > 0 else "sub"
    if abs(amount) > LONGEST_OFFSET:
        return [*move(spare, abs(amount)), f"{name} {register}, {register}, {spare}"]
    return [f"{name}w {register}, {register}, #{abs(amount)}"] if amount else []


def _label(number: int) -> list[str]:
    return [".p2align 2", f"{number}:"]


class _Function:
    def __init__(
        self, geometry: Geometry, tiling: Tiling, product: Product, ending: Ending
    ) -> None:
        self.geometry, self.tiling, self.product, self.ending = geometry, tiling, product, ending
        self.runs = runs(geometry.across, tiling.pixels)
        self.pixel_bytes, self.row_bytes = 4 * geometry.pixel_words, 4 * geometry.row_words
        self.kernel_row_bytes = geometry.pairs * self._tile(self.runs[0]).pair_bytes
        self.loops_rows = geometry.down.outputs > 1
        self.loops_kernel_rows = geometry.down.taps > 1 and not tiling.rows_unrolled
        moves = self.loops_rows or any(run.count > 1 for run in self.runs)
        self.tile_in, self.tile_out = ("tile_in", "tile_out") if moves else ("in", "out")
        self.sections: list[tuple[str, list[str]]] = []

    def text(self) -> str:
        self._write()
        parts = []
        for comment, lines in self.sections:
            parts.append(f"/* {comment} */")
            for start in range(0, len(lines), _STATEMENT_LINES):
                strings = (f'"{line}\\n"' for line in lines[start : start + _STATEMENT_LINES])
                parts.append("__asm(" + "\n      ".join(strings) + ");")
        return "\n".join(parts)

    def _section(self, comment: str) -> None:
        self.sections.append((comment, []))

    def _emit(self, *groups: Iterable[str]) -> None:
        for group in groups:
            joined = " ".join(f"{line};".replace(" ", "\0") for line in group).replace(":;", ":")
            lines = textwrap.wrap(joined, 86, break_on_hyphens=False)
            self.sections[-1][1].extend(line.replace("\0", " ").rstrip(";") for line in lines)

    def _tile(self, run: Run) -> Tile:
        step = self.geometry.across.stride
        return Tile(
            self.product, run.pixels, self.tiling.channels, run.taps, step, self.pixel_bytes
        )

    def _write(self) -> None:
        geometry = self.geometry
        loops_groups = geometry.channels > self.tiling.channels
        self._section(f"For each group of {self.tiling.channels} channels, and each row")
        self._emit(["push {r0-r11, lr}", f"sub sp, #{4 * len(_LOCALS)}"])
        if loops_groups:
            self._emit([*move("r0", geometry.channels), f"str r0, {_slot('channels')}"])
            self._emit(_label(_GROUP))
        self._start_group()
        if self.loops_rows:
            self._emit(_label(_ROW))
        column = passed = 0  # `passed` columns are already added to the tile's pointers
        for run in self.runs:
            last = column + run.count * run.pixels - 1
            self._section(f"Columns {column} to {last}" if last > column else f"Column {column}")
            self._run(run, column - passed)
            passed += run.count * run.pixels if run.count > 1 else 0
            column = last + 1
        self._section("The next row or group")
        if self.loops_rows:
            inputs = geometry.down.stride * self.row_bytes - passed * self._column_bytes
            self._advance(inputs, (column - passed) * geometry.channels, "rows_left", _ROW)
        if loops_groups:
            self._next_group()
        self._emit([f"add sp, #{4 * (len(_LOCALS) + 4)}", "pop {r4-r11, pc}"])

    @property
    def _column_bytes(self) -> int:
        return self.geometry.across.stride * self.pixel_bytes

    def _start_group(self) -> None:
        copies = {"in": self.tile_in, "out": self.tile_out}
        copies = {name: copy for name, copy in copies.items() if copy != name}
        copies |= {"rows": "rows_left"} if self.loops_rows else {}
        loads = [f"ldr r{n}, {_slot(name)}" for n, name in enumerate(copies)]
        stores = [f"str r{n}, {_slot(name)}" for n, name in enumerate(copies.values())]
        if self.loops_kernel_rows:
            loads += [f"ldr r4, {_slot('weights')}", f"ldr r5, {_slot('kernel_rows')}"]
            stores += [*move("r6", self.kernel_row_bytes), "mla r4, r5, r6, r4"]
            stores += [f"str r4, {_slot('rows_end')}"]
        self._emit(loads, stores)

    def _run(self, run: Run, column: int) -> None:
        tile, geometry = self._tile(run), self.geometry
        if run.count > 1:
            self._emit([*move("r0", run.count), f"str r0, {_slot('tiles')}"], _label(_TILE))
        loads = [f"ldr r0, {_slot('constants')}", f"ldr {INPUTS}, {_slot(self.tile_in)}"]
        loads += [f"ldr {WEIGHTS}, {_slot('weights')}"]
        loads += [
            f"ldr {tile.sum(pixel, channel)}, [r0, #{4 * channel * self.ending.words}]"
            for channel in range(tile.channels)
            for pixel in range(tile.pixels)
        ]
        self._emit(loads)
        self._sums(tile, column * self._column_bytes - geometry.across.before * self.pixel_bytes)
        pointers = [f"ldr {CONSTANTS}, {_slot('constants')}"] if self.ending.reads_constants else []
        pointers += [f"ldr {OUTPUTS}, {_slot(self.tile_out)}"]
        first = column * geometry.channels
        if first + run.pixels * geometry.channels > LONGEST_OFFSET:
            pointers, first = pointers + _add(OUTPUTS, first), 0
        self._emit(pointers, *self.ending.assembly(tile, first))
        if run.count > 1:
            steps = run.pixels * self._column_bytes, run.pixels * geometry.channels
            self._advance(*steps, "tiles", _TILE)

    def _sums(self, tile: Tile, inputs: int) -> None:
        down, pairs, unroll = self.geometry.down, self.geometry.pairs, self.tiling.unroll
        reach = (tile.pixels * tile.step + len(tile.taps)) * self.pixel_bytes
        reach += (down.taps - 1) * self.row_bytes * self.tiling.rows_unrolled
        if inputs > 0 and inputs + reach > LONGEST_OFFSET:
            self._emit(_add(INPUTS, inputs))
            inputs = 0
        if self.tiling.rows_unrolled:
            fewest = min(len(stretch.taps) for stretch in stretches(down))
            for row in range(down.taps):
                if row >= fewest:
                    self._emit(
                        [f"ldr r0, {_slot('kernel_rows')}", f"cmp r0, #{row}", f"beq {_DONE}f"]
                    )
                offsets = inputs + row * self.row_bytes, row * self.kernel_row_bytes
                self._emit(*tile.schedule(tile.operations(pairs, *offsets)))
            self._emit([f"{_DONE}:"] if fewest < down.taps else [])
            return
        if self.loops_kernel_rows:
            self._emit(_label(_KERNEL_ROW))
        looped = pairs - pairs % unroll if unroll < pairs else 0
        if looped:
            end = [f"mov r0, {WEIGHTS}", *_add("r0", looped * tile.pair_bytes, "r1")]
            self._emit([*end, f"str r0, {_slot('pairs_end')}"], _label(_PAIRS))
            self._pass(tile, unroll, inputs, 4 * unroll, "pairs_end", _PAIRS)
        if self.loops_kernel_rows:
            step = self.row_bytes - 4 * looped
            self._pass(tile, pairs - looped, inputs, step, "rows_end", _KERNEL_ROW)
        else:
            self._emit(*tile.schedule(tile.operations(pairs - looped, inputs)))

    def _pass(self, tile: Tile, pairs: int, inputs: int, step: int, end: str, label: int) -> None:
        """The body of a loop that ends when the weights reach the address in slot `end`."""
        self._emit(*tile.schedule(tile.operations(pairs, inputs)))
        steps = [*_add(INPUTS, step, "r1"), *_add(WEIGHTS, pairs * tile.pair_bytes, "r1")]
        self._emit([f"ldr r0, {_slot(end)}", *steps, f"cmp {WEIGHTS}, r0", f"bne {label}b"])

    def _advance(self, inputs: int, outputs: int, counter: str, label: int) -> None:
        slots = [_slot(name) for name in (self.tile_in, self.tile_out, counter)]
        self._emit(
            [f"ldr r{n}, {slot}" for n, slot in enumerate(slots)],
            [*_add("r0", inputs), *_add("r1", outputs), "subs r2, #1"],
            [*(f"str r{n}, {slot}" for n, slot in enumerate(slots)), f"bne {label}b"],
        )

    def _next_group(self) -> None:
        size = self.tiling.channels
        names = ["weights", "constants", "out", "channels"]
        steps = [
            *_add("r0", self.geometry.down.taps * self.kernel_row_bytes, "r5"),
            f"adds r1, #{4 * size * self.ending.words}",
            f"adds r2, #{size}",
        ]
        if self.product == "depthwise":
            names.append("in")
            steps.append(f"adds r4, #{2 * size}")
        steps.append(f"subs r3, #{size}")
        if self.geometry.channels % size:  # the last group steps back to end on the last channel
            steps += [f"sub r5, r3, #{size}", "and r5, r5, r5, asr #31", "add r2, r5"]
        self._emit(
            [f"ldr r{n}, {_slot(name)}" for n, name in enumerate(names)],
            steps,
            [*(f"str r{n}, {_slot(name)}" for n, name in enumerate(names)), f"bgt {_GROUP}b"],
        )
