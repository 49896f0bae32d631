"""A dense layer as register tiles of one pixel, through which the weights stream once.

Inputs are taken four at a time. With few groups of outputs, each group unpacks them as it goes;
with many, they are widened once beforehand, and then may be crossed with the weights.
"""

import math
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Literal, NamedTuple

import numpy as np

from gesturec.codegen.fused.ending import CONSTANTS, OUTPUTS, Ending
from gesturec.codegen.fused.listing import CALL_CYCLES, SAVED_BYTES, Listing, add, move
from gesturec.codegen.fused.schedule import (
    INPUTS,
    WEIGHTS,
    Operation,
    Product,
    Tile,
    paired,
    price_of,
)
from gesturec.codegen.fused.site import Site
from gesturec.codegen.kernel import Code, Kernel
from gesturec.codegen.text import render_code
from gesturec.model import Dense

_ARGUMENTS = ("in", "out", "weights", "constants")
_VARIABLES = ("groups", "end", "crossing")
_STACK_BYTES = SAVED_BYTES + 4 * len(_VARIABLES)
_GROUP, _PASS = 1, 2  # local labels
_LOOP_CYCLES, _LOOP_BYTES = 4.8, 32
_LONGEST_PASS_BYTES = 1500
_CROSSING_PASS = 15  # fours

_Inputs = Literal["narrow", "wide", "crossed"]


class _Part(NamedTuple):
    """`groups` tiles of `size` outputs, whose inner loop takes `unroll` fours a pass."""

    groups: int
    size: int
    unroll: int


class _Option(NamedTuple):
    parts: tuple[_Part, ...]
    inputs: _Inputs
    cycles: float
    code_bytes: float

    @property
    def widened(self) -> bool:
        return self.inputs != "narrow"

    @property
    def crossed(self) -> bool:
        return self.inputs == "crossed"


def kernels(site: Site) -> Iterator[Kernel]:
    layer, size = site.layer, site.input_size
    if not (isinstance(layer, Dense) and size >= 4 and (ending := Ending(site)).fits):
        return
    product: Product = "borrowed" if ending.borrows else "bytes"
    fours, pairs = -(-size // 4), -(-layer.channels // 2)
    constants = 8 * fours * pairs + 4 * ending.words * layer.channels
    stack = _STACK_BYTES
    if site.dsp:
        options = _options(size, layer.channels, product, ending.price(True), site.waits.byte)
    else:
        parts = (_Part(layer.channels // 2, 2, 1), _Part(layer.channels % 2, 1, 1))
        around, stack = (110, 184) if ending.needs_registers else (40, 88)
        cycles = 30 + layer.channels * ending.price(False)[0]
        cycles += pairs * (around + (54 * fours if ending.borrows else 74 * fours - 30))
        options = (_Option(tuple(part for part in parts if part.groups), "narrow", cycles, 440),)
    handed = site.may_be_wide(site.index)
    for option in options:
        for wide_input in (False, True) if option.widened and handed else (False,):
            cycles, code, widens = (
                option.cycles,
                option.code_bytes,
                option.widened and not wide_input,
            )
            if widens:
                cycles, code = cycles + 20 + 6.6 * fours, code + 36 + 18 * min(fours, 4 + fours % 4)
            jumps = 6 + code / 70 + 2 * sum(part.groups for part in option.parts)
            manner = ", crossed" * option.crossed + ", handed wide" * wide_input
            yield Kernel(
                f"1x{option.parts[0].size} tiles{manner}",
                partial(_write, site, option, product, ending, wide_input),
                cycles,
                site.stalls(code + constants, jumps, 0.16 * cycles),
                code + constants,
                scratch_bytes=8 * fours * widens,
                stack_bytes=stack,
                in_place=widens,
                wide_input=wide_input,
            )


@lru_cache(maxsize=4096)
def _options(
    inputs: int, outputs: int, product: Product, ending: tuple[float, float], byte_stall: float
) -> tuple[_Option, ...]:
    """The fastest and the smallest, with scratch and without."""
    narrow: list[tuple[_Inputs, int]] = [("narrow", 6)]
    wide: list[tuple[_Inputs, int]] = [("wide", 8), ("wide", 6)]
    if product == "borrowed":
        narrow.insert(0, ("narrow", 8))
        wide.append(("crossed", 6))
    chosen = []
    for forms in (narrow, wide):
        for worth in (byte_stall + 0.01, 20):
            options = [
                _option(inputs, outputs, size, form, product, ending, worth) for form, size in forms
            ]
            chosen.append(min(options, key=lambda o: o.cycles + worth * o.code_bytes))
    return tuple(dict.fromkeys(chosen))


def _option(
    inputs: int,
    outputs: int,
    size: int,
    form: _Inputs,
    product: Product,
    ending: tuple[float, float],
    worth: float,
) -> _Option:
    """`worth` is the cycles that a byte of code costs."""
    fours, whole = -(-inputs // 4), inputs // 4
    cycles, code = CALL_CYCLES + 6.0, 24.0
    if crossed := form == "crossed":
        cycles += 4 + 3.2 * fours + _LOOP_CYCLES * (fours // _CROSSING_PASS)
        code += 28 + 12 * min(fours, _CROSSING_PASS + fours % _CROSSING_PASS)
    parts = []
    for groups, channels in ((outputs // size, size), (1, outputs % size)):
        if not groups * channels:
            continue
        four_cycles, four_bytes = _four_price(product, channels, form)
        best = math.sqrt(_LOOP_CYCLES * groups * fours / (four_bytes * worth))
        longest = max(1, round(min(best, _LONGEST_PASS_BYTES / four_bytes)))
        unroll = min(range(longest, longest * 2 // 3, -1), key=lambda n: whole % n)
        passes = whole // unroll if whole >= 2 * unroll else 0
        parts.append(_Part(groups, channels, unroll if passes else 0))
        around = 9 + channels * (1 + ending[0] + ending[1]) + crossed * (1 + channels / 2)
        cycles += groups * (
            fours * four_cycles + (_LOOP_CYCLES + 0.5) * passes + around + 11 * (groups > 1)
        )
        code += 4 * around + 36 * (groups > 1) + _LOOP_BYTES * bool(passes)
        code += four_bytes * (fours - max(passes - 1, 0) * unroll)
    return _Option(tuple(parts), form, cycles, code)


@lru_cache(maxsize=256)
def _four_price(product: Product, channels: int, form: _Inputs) -> tuple[float, float]:
    tile = _tile(product, channels, form != "narrow")
    cycles, instructions = price_of(tile, _operations(tile, form, [0, 4, 8]))
    return cycles / 3, 4 * instructions / 3


def _tile(product: Product, channels: int, widened: bool) -> Tile:
    return Tile(product, 1, channels, ((0,),), reserved=0 if widened else 1)


def _operations(tile: Tile, form: _Inputs, starts: list[int]) -> Iterator[Operation]:
    """Fours in a row of the weights, with the inputs from each of `starts`."""
    for n, start in enumerate(starts):
        weights = 2 * n * tile.pair_bytes
        if form == "crossed":
            yield from tile.crossing_operations(2 * start, weights)
        elif form == "wide":
            yield from tile.operations(2, 2 * start, weights)
        else:
            yield from tile.unpacking_operations(start, weights)


def _write(
    site: Site, option: _Option, product: Product, ending: Ending, wide_input: bool, symbol: str
) -> Code:
    layer, size = site.layer, site.input_size
    assert isinstance(layer, Dense)
    # The last four end on the last input, and repeats have no weight. Pairs are 0, 2 and 1, 3.
    whole = size // 4 * 4
    repeats = np.zeros((layer.channels, -size % 4), np.int8)
    weights = np.hstack([layer.weights[:, :whole], repeats, layer.weights[:, whole:]])
    weights = (
        weights.reshape(layer.channels, -1, 2, 2).swapaxes(2, 3).reshape(layer.channels, -1, 2)
    )
    sizes = [part.size for part in option.parts for _ in range(part.groups)]
    groups = np.split(weights, np.cumsum(sizes)[:-1])
    borrowed = product == "borrowed"
    constants = ending.constants(np.arange(layer.channels), borrowed, centre=True)
    if option.crossed:
        evens = weights[::2].astype(np.int32)
        constants[::2, 0] -= (evens[:, ::2] * evens[:, 1::2]).sum(axis=(1, 2), dtype=np.int32)
    return render_code(
        "dense.c.j2",
        symbol,
        size=size,
        option=option,
        wide_input=wide_input,
        borrowed=borrowed,
        ending=ending,
        weights=np.concatenate([paired(g, borrowed).swapaxes(0, 1).ravel() for g in groups]),
        constants=constants,
        assembly=_assembly(size, option, product, ending) if site.dsp else "",
    )


def _assembly(size: int, option: _Option, product: Product, ending: Ending) -> str:
    code = Listing(_ARGUMENTS, _VARIABLES, "The weights are read in order from first to last")
    code.emit([f"mov {WEIGHTS}, r2"])
    scale, fours = 2 if option.widened else 1, -(-size // 4)
    starts = [4 * n if option.widened else min(4 * n, size - 4) for n in range(fours)]
    if option.crossed:
        _sum_crossing(code, fours)
    for part in option.parts:
        tile = _tile(product, part.size, option.widened)
        looped = size // 4 // part.unroll * part.unroll if part.unroll else 0
        code.section(f"{part.groups} x {part.size} outputs")
        if looped:
            end = add("r0", 4 * scale * looped, "r1")
            code.emit([code.load("r0", "in"), *end, code.store("r0", "end")])
        if part.groups > 1:
            code.emit([*move("r0", part.groups), code.store("r0", "groups")])
            code.loop(_GROUP)
        code.emit(
            [code.load("r0", "constants"), code.load(INPUTS, "in"), *ending.start(tile.sums, "r0")]
        )
        if looped:
            code.loop(_PASS)
            steps = {INPUTS: 4 * scale * part.unroll, WEIGHTS: 2 * part.unroll * tile.pair_bytes}
            operations = _operations(tile, option.inputs, starts[: part.unroll])
            body = tile.loop_pass(operations, steps, INPUTS, code.word("end"))
            code.emit(*body, [f"bne {_PASS}b"])
        rest = [start - 4 * looped for start in starts[looped:]]
        code.emit(*tile.schedule(_operations(tile, option.inputs, rest)))
        more = part.groups > 1 or part is not option.parts[-1]
        code.emit(add(WEIGHTS, 2 * len(rest) * tile.pair_bytes * more, "r0"))
        _end_group(code, tile, ending, option.crossed, more)
        steps_after = {"out": part.size, "constants": 4 * part.size * ending.words}
        if part.groups > 1:
            code.advance(steps_after, "groups", _GROUP)
        elif more:
            lines = [code.load("r0", "constants"), *add("r0", steps_after["constants"], "r1")]
            lines += [f"add {OUTPUTS}, #{part.size}"]
            code.emit([*lines, code.store("r0", "constants"), code.store(OUTPUTS, "out")])
    return code.finish()


def _sum_crossing(code: Listing, fours: int) -> None:
    """The part of each crossed sum that comes from the inputs alone."""
    tile = _tile("borrowed", 1, widened=True)
    total = tile.sum(0, 0)

    def products(count: int) -> Iterator[Operation]:
        for start in range(0, 8 * count, 8):
            pairs = (INPUTS, start), (INPUTS, start + 4)
            yield Operation(f"smlad {total}, {{0}}, {{1}}, {total}", pairs)

    code.section("Each four's first pair of inputs times its second")
    code.emit([f"mov {INPUTS}, r0", *move(total, 0)])
    passes, rest = divmod(fours, _CROSSING_PASS) if fours >= 2 * _CROSSING_PASS else (0, fours)
    if passes:
        step = 8 * _CROSSING_PASS
        code.emit([*add("r0", passes * step, "r1"), code.store("r0", "end")])
        code.loop(_PASS)
        body = tile.loop_pass(products(_CROSSING_PASS), {INPUTS: step}, INPUTS, code.word("end"))
        code.emit(*body, [f"bne {_PASS}b"])
    code.emit(*tile.schedule(products(rest)), [code.store(total, "crossing")])


def _end_group(code: Listing, tile: Tile, ending: Ending, crossed: bool, more: bool) -> None:
    if ending.reads_constants:  # which takes the register of the weights
        code.emit([code.store(WEIGHTS, "weights"), code.load(CONSTANTS, "constants")])
    if crossed:
        evens = (tile.sum(0, channel) for channel in range(0, tile.channels, 2))
        code.emit([code.load("r0", "crossing"), code.load(OUTPUTS, "out")])
        code.emit(f"sub {even}, {even}, r0" for even in evens)
    code.emit([] if crossed else [code.load(OUTPUTS, "out")], *ending.assembly(tile, 0))
    if ending.reads_constants and more:
        code.emit([code.load(WEIGHTS, "weights")])
