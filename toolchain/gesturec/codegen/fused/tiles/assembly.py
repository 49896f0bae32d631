"""The function that runs a convolution's tiles over some output rows.

Its loops are, from the outside in: groups of channels, output rows, tiles, kernel rows, pairs.
Channels come first so that a group's weights stay in the flash cache.
"""

from gesturec.codegen.fused.ending import CONSTANTS, OUTPUTS, Ending
from gesturec.codegen.fused.listing import LONGEST_OFFSET, SAVED_BYTES, Listing, add, move
from gesturec.codegen.fused.schedule import INPUTS, WEIGHTS, Product, Tile
from gesturec.codegen.fused.tiles.geometry import Geometry, Run, Tiling, runs
from gesturec.codegen.fused.windows import stretches

_ARGUMENTS = ("in", "out", "weights", "constants", "rows", "kernel_rows")
_VARIABLES = ("tile_in", "tile_out", "rows_end", "pairs_end", "tiles", "rows_left", "channels")
STACK_BYTES = SAVED_BYTES + 4 * len(_VARIABLES) + 8

_GROUP, _ROW, _TILE, _KERNEL_ROW, _PAIRS, _DONE = range(1, 7)  # local labels


class TileFunction(Listing):
    def __init__(
        self, geometry: Geometry, tiling: Tiling, product: Product, ending: Ending
    ) -> None:
        comment = f"For each group of {tiling.channels} channels, and each row"
        super().__init__(_ARGUMENTS, _VARIABLES, comment)
        self.geometry, self.tiling, self.product, self.ending = geometry, tiling, product, ending
        self.runs = runs(geometry.across, tiling.pixels)
        self.pixel_bytes, self.row_bytes = 4 * geometry.pixel_words, 4 * geometry.row_words
        self.column_bytes = geometry.across.stride * self.pixel_bytes
        self.kernel_row_bytes = geometry.pairs * self._tile(self.runs[0]).pair_bytes
        self.loops_rows = geometry.down.outputs > 1
        self.loops_kernel_rows = geometry.down.taps > 1 and not tiling.rows_unrolled
        moves = self.loops_rows or any(run.count > 1 for run in self.runs)
        self.tile_in, self.tile_out = ("tile_in", "tile_out") if moves else ("in", "out")

    def write(self) -> str:
        geometry = self.geometry
        loops_groups = geometry.channels > self.tiling.channels
        if loops_groups:
            self.emit([*move("r0", geometry.channels), self.store("r0", "channels")])
            self.loop(_GROUP)
        self._start_group()
        if self.loops_rows:
            self.loop(_ROW)
        column = passed = 0  # `passed` columns are already added to the tile's pointers
        for run in self.runs:
            last = column + run.count * run.pixels - 1
            self.section(f"Columns {column} to {last}" if last > column else f"Column {column}")
            self._run(run, column - passed)
            passed += run.count * run.pixels if run.count > 1 else 0
            column = last + 1
        self.section("The next row or group")
        if self.loops_rows:
            steps = {
                self.tile_in: geometry.down.stride * self.row_bytes - passed * self.column_bytes,
                self.tile_out: (column - passed) * geometry.channels,
            }
            self.advance({name: step for name, step in steps.items() if step}, "rows_left", _ROW)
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
        copies = {"in": self.tile_in, "out": self.tile_out}
        copies = {name: copy for name, copy in copies.items() if copy != name}
        copies |= {"rows": "rows_left"} if self.loops_rows else {}
        loads = [self.load(f"r{n}", name) for n, name in enumerate(copies)]
        stores = [self.store(f"r{n}", name) for n, name in enumerate(copies.values())]
        if self.loops_kernel_rows:
            loads += [self.load("r4", "weights"), self.load("r5", "kernel_rows")]
            stores += [*move("r6", self.kernel_row_bytes), "mla r4, r5, r6, r4"]
            stores += [self.store("r4", "rows_end")]
        self.emit(loads, stores)

    def _run(self, run: Run, column: int) -> None:
        tile, channels = self._tile(run), self.geometry.channels
        if run.count > 1:
            self.emit([*move("r0", run.count), self.store("r0", "tiles")])
            self.loop(_TILE)
        pointers = {"r0": "constants", INPUTS: self.tile_in, WEIGHTS: "weights"}
        self.emit([*map(self.load, pointers, pointers.values()), *self.ending.start(tile, "r0")])
        self._sums(
            tile, column * self.column_bytes - self.geometry.across.before * self.pixel_bytes
        )
        lines = [self.load(CONSTANTS, "constants")] if self.ending.reads_constants else []
        lines += [self.load(OUTPUTS, self.tile_out)]
        first = column * channels
        if first + run.pixels * channels > LONGEST_OFFSET:
            lines, first = lines + add(OUTPUTS, first, "r0"), 0
        self.emit(lines, *self.ending.assembly(tile, first))
        if run.count > 1:
            steps = {self.tile_in: self.column_bytes, self.tile_out: channels}
            self.advance({name: run.pixels * step for name, step in steps.items()}, "tiles", _TILE)

    def _sums(self, tile: Tile, inputs: int) -> None:
        down, pairs, unroll = self.geometry.down, self.geometry.pairs, self.tiling.unroll
        reach = (tile.pixels * tile.step + len(tile.taps)) * self.pixel_bytes
        reach += (down.taps - 1) * self.row_bytes * self.tiling.rows_unrolled
        if inputs > 0 and inputs + reach > LONGEST_OFFSET:
            self.emit(add(INPUTS, inputs, "r0"))
            inputs = 0
        if self.tiling.rows_unrolled:
            fewest = min(len(stretch.taps) for stretch in stretches(down))
            for row in range(down.taps):
                if row >= fewest:
                    self.emit([self.load("r0", "kernel_rows"), f"cmp r0, #{row}", f"beq {_DONE}f"])
                offsets = inputs + row * self.row_bytes, row * self.kernel_row_bytes
                self.emit(*tile.schedule(tile.operations(pairs, *offsets)))
            self.emit([f"{_DONE}:"] if fewest < down.taps else [])
            return
        if self.loops_kernel_rows:
            self.loop(_KERNEL_ROW)
        pair_bytes = 2 if tile.narrow else 4
        looped = pairs - pairs % unroll if unroll < pairs else 0
        if looped:
            end = [f"mov r0, {WEIGHTS}", *add("r0", looped * tile.pair_bytes, "r1")]
            self.emit([*end, self.store("r0", "pairs_end")])
            self.loop(_PAIRS)
            self._pass(tile, unroll, inputs, pair_bytes * unroll, "pairs_end", _PAIRS)
        if self.loops_kernel_rows:
            step = self.row_bytes - pair_bytes * looped
            self._pass(tile, pairs - looped, inputs, step, "rows_end", _KERNEL_ROW)
        else:
            self.emit(*tile.schedule(tile.operations(pairs - looped, inputs)))

    def _pass(self, tile: Tile, pairs: int, inputs: int, step: int, end: str, label: int) -> None:
        """The body of a loop that ends when the weights reach the address in slot `end`."""
        self.emit(*tile.schedule(tile.operations(pairs, inputs)))
        steps = [*add(INPUTS, step, "r1"), *add(WEIGHTS, pairs * tile.pair_bytes, "r1")]
        self.emit([self.load("r0", end), *steps, f"cmp {WEIGHTS}, r0", f"bne {label}b"])

    def _next_group(self) -> None:
        size = self.tiling.channels
        names = ["weights", "constants", "out", "channels"]
        steps = [
            *add("r0", self.geometry.down.taps * self.kernel_row_bytes, "r5"),
            f"adds r1, #{4 * size * self.ending.words}",
            f"adds r2, #{size}",
        ]
        if self.product == "depthwise":
            names.append("in")
            steps.append(f"adds r4, #{size if self.geometry.narrow else 2 * size}")
        steps.append(f"subs r3, #{size}")
        if self.geometry.channels % size:  # the last group steps back to end on the last channel
            steps += [f"sub r5, r3, #{size}", "and r5, r5, r5, asr #31", "add r2, r5"]
        self.emit(
            [self.load(f"r{n}", name) for n, name in enumerate(names)],
            steps,
            [*(self.store(f"r{n}", name) for n, name in enumerate(names)), f"bgt {_GROUP}b"],
        )
