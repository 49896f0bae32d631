"""The function that runs a convolution's tiles over some output rows.

Its loops are, from the outside in: groups of channels, output rows, tiles, kernel rows, pairs.
Channels come first so that a group's weights stay in the flash cache.
"""

from typing import NamedTuple

from gesturec.codegen.fused.ending import CONSTANTS, OUTPUTS, Ending
from gesturec.codegen.fused.listing import (
    LONGEST_OFFSET,
    LONGEST_STEP,
    SAVED_BYTES,
    Listing,
    add,
    move,
)
from gesturec.codegen.fused.schedule import INPUTS, WEIGHTS, Product, Tile
from gesturec.codegen.fused.tiles.geometry import Geometry, Run, Tiling, runs
from gesturec.codegen.fused.windows import stretches

_ARGUMENTS = ("in", "out", "weights", "constants", "rows", "kernel_rows")
_VARIABLES = ("tile_in", "tile_out", "rows_end", "pairs_end", "tiles_end", "out_end", "channels")
STACK_BYTES = SAVED_BYTES + 4 * len(_VARIABLES) + 8

_GROUP, _ROW, _TILE, _KERNEL_ROW, _PAIRS, _DONE = range(1, 7)  # local labels


class _Turn(NamedTuple):
    """The end of a loop over tiles: its steps, and the slot that the outputs run up to."""

    inputs: int
    outputs: int
    end: str
    label: int


class TileFunction(Listing):
    def __init__(
        self, geometry: Geometry, tiling: Tiling, product: Product, ending: Ending, wide: bool
    ) -> None:
        comment = f"For each group of {tiling.channels} channels, and each row"
        super().__init__(_ARGUMENTS, _VARIABLES, comment)
        self.geometry, self.tiling, self.product, self.ending = geometry, tiling, product, ending
        self.wide, self.output_bytes = wide, geometry.channels << wide
        self.runs = runs(geometry.across, tiling.pixels, tiling.abreast)
        self.pixel_bytes, self.row_bytes = 4 * geometry.pixel_words, 4 * geometry.row_words
        self.column_bytes = geometry.across.stride * self.pixel_bytes
        self.kernel_row_bytes = geometry.pairs * self._tile(self.runs[0]).pair_bytes
        self.loops_rows = geometry.down.outputs > 1
        self.loops_kernel_rows = geometry.down.taps > 1 and not tiling.rows_unrolled
        moves = self.loops_rows or any(run.length > 1 for run in self.runs)
        self.tile_in, self.tile_out = ("tile_in", "tile_out") if moves else ("in", "out")

    def write(self) -> str:
        geometry, channels = self.geometry, self.geometry.channels
        loops_groups = channels > self.tiling.channels
        if loops_groups:
            self.emit([*move("r0", channels), self.store("r0", "channels")])
            self.loop(_GROUP)
        self._start_group()
        if self.loops_rows:
            self.emit([self.load(INPUTS, self.tile_in)])
            self.loop(_ROW)
        column = passed = 0  # `passed` columns are already added to the tile's pointers
        has_inputs = self.loops_rows
        for run in self.runs:
            width = run.abreast * run.pixels
            end = column + run.length * width
            self.section(
                f"Columns {column} to {end - 1}" if end > column + 1 else f"Column {column}"
            )
            self.emit([] if has_inputs else [self.load(INPUTS, self.tile_in)])
            turn = None
            if run.length > 1:
                self._start_run(run)
                steps = width * self.column_bytes, width * self.output_bytes
                turn = _Turn(*steps, "tiles_end", _TILE)
            elif self.loops_rows and end == geometry.across.outputs:
                turn = self._row_turn(passed)
            *others, last = range(column - passed, column - passed + width, run.pixels)
            for first in others:
                self._tile_code(self._tile(run), first, None)
                self.emit([self.load(INPUTS, self.tile_in)])
            self._tile_code(self._tile(run), last, turn)
            passed += run.length * width if run.length > 1 else 0
            column, has_inputs = end, turn is not None
        self.section("The next row or group")
        if self.loops_rows and self.runs[-1].length > 1:
            turn = self._row_turn(passed)
            self.emit([self.load(OUTPUTS, self.tile_out), *self._load_turn(turn)])
            self._turn(turn)
        if loops_groups:
            self._next_group()
        return self.finish()

    def _tile(self, run: Run) -> Tile:
        size, step = self.tiling.channels, self.geometry.across.stride
        return Tile(
            self.product,
            run.pixels,
            size,
            run.taps,
            step,
            self.pixel_bytes,
            narrow=self.geometry.narrow,
        )

    def _start_group(self) -> None:
        loads, rest = [], []
        if self.tile_in != "in":
            loads += [self.load("r0", "in"), self.load("r1", "out")]
            rest += [self.store("r0", self.tile_in), self.store("r1", self.tile_out)]
        if self.loops_rows:
            loads += [self.load("r2", "rows")]
            rest += move("r3", self.geometry.across.outputs * self.output_bytes)
            rest += ["mla r1, r2, r3, r1", self.store("r1", "out_end")]
        if self.loops_kernel_rows:
            loads += [self.load("r4", "weights"), self.load("r5", "kernel_rows")]
            rest += [*move("r6", self.kernel_row_bytes), "mla r4, r5, r6, r4"]
            rest += [self.store("r4", "rows_end")]
        self.emit(loads, rest)

    def _start_run(self, run: Run) -> None:
        length = add("r0", run.length * run.abreast * run.pixels * self.output_bytes, "r1")
        self.emit([self.load("r0", self.tile_out), *length, self.store("r0", "tiles_end")])
        self.loop(_TILE)

    def _row_turn(self, passed: int) -> _Turn:
        inputs = self.geometry.down.stride * self.row_bytes - passed * self.column_bytes
        outputs = (self.geometry.across.outputs - passed) * self.output_bytes
        return _Turn(inputs, outputs, "out_end", _ROW)

    def _load_turn(self, turn: _Turn | None) -> list[str]:
        return [self.load("r0", self.tile_in), self.load("r1", turn.end)] if turn else []

    def _turn(self, turn: _Turn) -> None:
        """Leaves the next tile's inputs in their register."""
        outputs = [*add(OUTPUTS, turn.outputs, "r2"), self.store(OUTPUTS, self.tile_out)]
        inputs = add(INPUTS, turn.inputs, "r2", start="r0")
        self.emit([*outputs, f"cmp {OUTPUTS}, r1", *inputs, self.store(INPUTS, self.tile_in)])
        self.emit([f"bne {turn.label}b"])

    def _tile_code(self, tile: Tile, column: int, turn: _Turn | None) -> None:
        ending = self.ending
        self._sums(
            tile, column * self.column_bytes - self.geometry.across.before * self.pixel_bytes
        )
        loads = [self.load(CONSTANTS, "constants")] if ending.reads_constants else []
        loads += [self.load(OUTPUTS, self.tile_out)]
        early, late = (
            ([], self._load_turn(turn)) if ending.needs_registers else (self._load_turn(turn), [])
        )
        first = column * self.output_bytes
        far = first if first + tile.pixels * self.output_bytes > LONGEST_OFFSET else 0
        self.emit(
            loads + early + add(OUTPUTS, far, "r2"),
            *ending.assembly(tile, first - far, self.wide),
            late,
        )
        if turn:
            self._turn(turn._replace(outputs=turn.outputs - far))

    def _start_sums(self, sums: dict[str, int]) -> None:
        pointers = [self.load("r0", "constants"), self.load(WEIGHTS, "weights")]
        self.emit([*pointers, *self.ending.start(sums, "r0")])

    def _sums(self, tile: Tile, inputs: int) -> None:
        down, pairs, unroll = self.geometry.down, self.geometry.pairs, self.tiling.unroll
        reach = (tile.pixels * tile.step + len(tile.taps)) * self.pixel_bytes
        reach += (down.taps - 1) * self.row_bytes * self.tiling.rows_unrolled
        if inputs > 0 and inputs + reach > LONGEST_OFFSET:
            self.emit(add(INPUTS, inputs, "r0"))
            inputs = 0
        looped = pairs - pairs % unroll if unroll < pairs else 0
        if not (looped or self.loops_kernel_rows):
            self._unrolled(tile, inputs)
            return
        if looped or self.row_bytes <= LONGEST_STEP:  # so that the first load can move the pointer
            words = (word for _, words in tile.operations(1, inputs) for word in words)
            first = next((word[1] for word in words if word[0] == INPUTS), 0)
            self.emit(add(INPUTS, first, "r0"))
            inputs -= first
        self._start_sums(tile.sums)
        if self.loops_kernel_rows:
            self.loop(_KERNEL_ROW)
        pair_bytes = 2 if tile.narrow else 4
        if looped:
            end = add("r0", looped * tile.pair_bytes, "r1", start=WEIGHTS)
            self.emit([*end, self.store("r0", "pairs_end")])
            self.loop(_PAIRS)
            self._pass(tile, unroll, inputs, pair_bytes * unroll, "pairs_end", _PAIRS)
        if self.loops_kernel_rows:
            step = self.row_bytes - pair_bytes * looped
            self._pass(tile, pairs - looped, inputs, step, "rows_end", _KERNEL_ROW)
        else:
            self.emit(*tile.schedule(tile.operations(pairs - looped, inputs)))

    def _unrolled(self, tile: Tile, inputs: int) -> None:
        down, pairs = self.geometry.down, self.geometry.pairs
        first_row, loaded = tile.sharing_starts(tile.operations(pairs, inputs))
        self._start_sums(loaded)
        self.emit(*tile.schedule(first_row))
        fewest = min(len(stretch.taps) for stretch in stretches(down))
        for row in range(1, down.taps):
            if row >= fewest:
                self.emit([self.load("r0", "kernel_rows"), f"cmp r0, #{row}", f"beq {_DONE}f"])
            offsets = inputs + row * self.row_bytes, row * self.kernel_row_bytes
            self.emit(*tile.schedule(tile.operations(pairs, *offsets)))
        self.emit([f"{_DONE}:"] if fewest < down.taps else [])

    def _pass(self, tile: Tile, pairs: int, inputs: int, step: int, end: str, label: int) -> None:
        """The body of a loop that ends when the weights reach the address in slot `end`."""
        steps = {WEIGHTS: pairs * tile.pair_bytes, INPUTS: step}
        body = tile.loop_pass(tile.operations(pairs, inputs), steps, WEIGHTS, self.word(end))
        self.emit(*body, [f"bne {label}b"])

    def _next_group(self) -> None:
        size = self.tiling.channels
        names = ["weights", "constants", "out", "channels"]
        steps = [
            *add("r0", self.geometry.down.taps * self.kernel_row_bytes, "r5"),
            f"adds r1, #{4 * size * self.ending.words}",
            f"adds r2, #{size << self.wide}",
        ]
        if self.product == "depthwise":
            names.append("in")
            steps.append(f"adds r4, #{size if self.geometry.narrow else 2 * size}")
        steps.append(f"subs r3, #{size}")
        if self.geometry.channels % size:  # the last group steps back to end on the last channel
            steps += [
                f"sub r5, r3, #{size}",
                "and r5, r5, r5, asr #31",
                f"add r2, r2, r5, lsl #{int(self.wide)}",
            ]
        self.emit(
            [self.load(f"r{n}", name) for n, name in enumerate(names)],
            steps,
            [*(self.store(f"r{n}", name) for n, name in enumerate(names)), f"bgt {_GROUP}b"],
        )
