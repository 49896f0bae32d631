"""The multiply-accumulates of a register tile, in an order that lets loads pipeline.

A load takes two cycles, but one right after another takes one. So nothing is loaded until an
instruction lacks an operand, and then every free register is filled.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from gesturec.codegen.fused.listing import LONGEST_STEP, REGISTERS, add

INPUTS, WEIGHTS = "ip", "lr"
_UNPACK = ("sxtb16 {0}, {0}", "sxtb16 {0}, {0}, ror #8")  # values 0 and 2, then 1 and 3

# How a word of weights meets a word of inputs:
#   borrowed   as it is, and then its low bytes alone. The first sum is 256 * odd + even, which
#              one subtraction a tile takes apart: four products for one extraction.
#   bytes      its high bytes, then its low bytes. For weights or sums too large to borrow.
#   depthwise  half by half.
Product = Literal["borrowed", "bytes", "depthwise"]

Taps = tuple[tuple[int, ...], ...]  # for each kernel column, the tile's pixels that it reaches
Word = tuple[str, int] | tuple[str, int, int]  # base register, byte offset, and which load of it


class Operation(NamedTuple):
    """`text` has a {} field for the register of each of `words`."""

    text: str
    words: tuple[Word, ...]


class Tile(NamedTuple):
    """`step` is the stride in pixels, and `pixel_bytes` the distance between two input pixels.

    `reserved` registers are kept for unpacking inputs. `narrow` inputs are still int8: each word is
    loaded twice, and unpacked in its own register.
    """

    product: Product
    pixels: int
    channels: int
    taps: Taps
    step: int = 1
    pixel_bytes: int = 0
    reserved: int = 0
    narrow: bool = False

    def sum(self, pixel: int, channel: int) -> str:
        return REGISTERS[-1 - pixel * self.channels - channel]

    @property
    def sums(self) -> dict[str, int]:
        """Each sum's register and channel."""
        return {self.sum(p, c): c for c in range(self.channels) for p in range(self.pixels)}

    @property
    def spare(self) -> tuple[str, ...]:
        return REGISTERS[: -self.pixels * self.channels]

    @property
    def pair_bytes(self) -> int:
        """The weights of one pair in one kernel row."""
        return 4 * len(self.taps) * (1 if self.product == "depthwise" else (self.channels + 1) // 2)

    def operations(self, pairs: int, inputs: int = 0, weights: int = 0) -> Iterator[Operation]:
        """One kernel row over `pairs` words of each pixel, from the given byte offsets."""
        # Taps a stride apart share all inputs but one.
        order = sorted(range(len(self.taps)), key=lambda tap: tap % self.step)
        words = self.pair_bytes // 4 // len(self.taps)
        for pair in range(pairs):
            first = inputs + 4 * (pair // 2 if self.narrow else pair)
            unpacked: set[Word] = set()
            for tap in order:
                values: dict[int, Word] = {
                    pixel: (INPUTS, first + (pixel * self.step + tap) * self.pixel_bytes, pair)
                    for pixel in self.taps[tap]
                }
                for value in values.values():
                    if self.narrow and value not in unpacked:
                        unpacked.add(value)
                        yield Operation(_UNPACK[pair % 2], (value,))
                for word in range(words if values else 0):
                    offset = weights + pair * self.pair_bytes + 4 * (tap * words + word)
                    yield from self._products((WEIGHTS, offset), values, pair, word)

    def unpacking_operations(self, inputs: int, weights: int) -> Iterator[Operation]:
        """For a tile of one pixel and tap: two pairs, from a word of four int8 values."""
        four, even = (INPUTS, inputs), self.spare[-1]
        unpackings = (f"sxtb16 {even}, {{0}}", _UNPACK[1])
        for pair, unpacking in enumerate(unpackings):
            yield Operation(unpacking, (four,))
            for word in range(self.pair_bytes // 4):
                weight = (WEIGHTS, weights + pair * self.pair_bytes + 4 * word)
                yield from self._products(weight, {0: four}, pair, word, "{1}" if pair else even)

    def crossing_operations(self, inputs: int, weights: int) -> Iterator[Operation]:
        """For a borrowed tile of one pixel and tap: two pairs, with one product less in four.

        Unpacking adds for free, and (x + b)(y + a) is xa + yb + ab + xy. The caller takes off ab,
        which is a constant, and xy, which is the same for every channel.
        """
        x, y = (INPUTS, inputs), (INPUTS, inputs + 4)
        for channel in range(0, self.channels, 2):
            a, b = ((WEIGHTS, weights + 2 * channel + n * self.pair_bytes) for n in (0, 1))
            for words in ((x, a), (y, b)) if channel + 1 < self.channels else ():
                odd = self.sum(0, channel + 1)
                yield Operation(f"smlad {odd}, {{0}}, {{1}}, {odd}", words)
            yield from (Operation("sxtab16 {1}, {0}, {1}", words) for words in ((y, a), (x, b)))
            even = self.sum(0, channel)
            yield Operation(f"smlad {even}, {{0}}, {{1}}, {even}", (a, b))

    def _products(
        self, weight: Word, values: dict[int, Word], pair: int, word: int, held: str = "{1}"
    ) -> Iterator[Operation]:
        def accumulate(name: str, channel: int, factor: str = "{0}") -> Iterator[Operation]:
            for pixel, value in values.items():
                total = self.sum(pixel, channel)
                yield Operation(f"{name} {total}, {held}, {factor}, {total}", (weight, value))

        if self.product == "depthwise":
            yield from accumulate("smlabb", pair)
            yield from accumulate("smlatt", pair + 2)
            return
        if 2 * word + 1 < self.channels:  # a last odd channel has the word to itself
            if self.product == "borrowed":
                yield from accumulate("smlad", 2 * word + 1)
            else:
                high = self.spare[-1 - self.reserved]
                yield Operation(f"sxtb16 {high}, {{0}}, ror #8", (weight,))
                yield from accumulate("smlad", 2 * word + 1, high)
            yield Operation(_UNPACK[0], (weight,))
        yield from accumulate("smlad", 2 * word)

    def sharing_starts(
        self, operations: Iterable[Operation]
    ) -> tuple[list[Operation], dict[str, int]]:
        """The same operations, and the only sums to load beforehand, with their channels. A
        channel's other sums take their first value from it, before its own first product."""
        found = list(operations)
        loaded = {}
        for channel in range(self.channels):
            totals = [self.sum(pixel, channel) for pixel in range(self.pixels)]
            firsts = {
                next(n for n, (text, _) in enumerate(found) if text.endswith(f" {total}")): total
                for total in totals
            }
            source = firsts[max(firsts)]
            loaded[source] = channel
            for n, total in firsts.items():
                found[n] = found[n]._replace(text=found[n].text.removesuffix(total) + source)
        return found, loaded

    def loop_pass(
        self, operations: Iterable[Operation], steps: Mapping[str, int], counted: str, end: Word
    ) -> list[list[str]]:
        """One pass, which moves each pointer by its step and compares the `counted` one with `end`.

        A pointer moves for free in its first load, if that has no offset and the step is short.
        """
        found = list(operations)
        free = {}
        for base, step in steps.items():
            offsets = [word[1] for _, words in found for word in words if word[0] == base]
            if offsets and offsets[0] == 0 and 0 < step <= LONGEST_STEP + min(offsets):
                free[base] = step
        adds = {base: add(base, step, "r1") for base, step in steps.items() if base not in free}
        found += [Operation(line, ()) for line in adds.pop(counted, [])]
        found.append(Operation(f"cmp {counted}, {{0}}", (end,)))
        return [*self.schedule(found, free), *adds.values()]

    def schedule(
        self, operations: Iterable[Operation], steps: Mapping[str, int] | None = None
    ) -> list[list[str]]:
        """Groups of instructions: loads, then arithmetic, and so on."""
        free = len(self.spare) - self.reserved - (self.product == "bytes")
        return allocate(list(operations), self.spare[:free], steps)


def paired(weights: np.ndarray, borrowed: bool) -> np.ndarray:
    """One halfword for each two channels of the first axis, and for a last odd one."""
    odd = weights[1::2].astype(np.int16)
    halves = weights[0::2].astype(np.int16)
    halves[: len(odd)] = 256 * odd + (halves[: len(odd)] & (-1 if borrowed else 255))
    return halves


def allocate(
    operations: Sequence[Operation],
    registers: Sequence[str],
    steps: Mapping[str, int] | None = None,
) -> list[list[str]]:
    """The first load through each base in `steps` moves it by so much."""
    pending, moved = dict(steps or {}), dict[str, int]()
    last_uses = {word: n for n, operation in enumerate(operations) for word in operation.words}
    waiting = list(reversed(last_uses))
    free = list(registers)
    held: dict[Word, str] = {}
    groups: list[list[str]] = []
    for n, (text, words) in enumerate(operations):
        if not all(word in held for word in words):
            moving, loads = [], []
            while free and waiting:
                base, offset, *_ = word = waiting.pop()
                held[word] = free.pop(0)
                if base in pending:
                    moved[base] = pending.pop(base)
                    moving.append(f"ldr {held[word]}, [{base}], #{moved[base]}")
                else:
                    loads.append(f"ldr {held[word]}, [{base}, #{offset - moved.get(base, 0)}]")
            if moving:  # a load through the base that has just moved would wait for it
                loads.sort(key=lambda load: f"[{next(reversed(moved))}," in load)
            groups += [moving + loads, []]
        groups[-1].append(text.format(*(held[word] for word in words)))
        free += [held.pop(word) for word in words if last_uses[word] == n]
    return groups


@lru_cache(maxsize=4096)
def pair_price(
    product: Product, pixels: int, channels: int, taps: Taps, step: int, narrow: bool
) -> tuple[float, float]:
    """Cycles and instructions for one pair of one kernel row, in a long run of them."""
    sample = 2 if product == "depthwise" or len(taps) > 1 else 6
    tile = Tile(product, pixels, channels, taps, step, 4 * sample, narrow=narrow)
    cycles, instructions = price_of(tile, tile.operations(sample))
    return cycles / sample, instructions / sample


def price_of(tile: Tile, operations: Iterable[Operation]) -> tuple[float, int]:
    groups = tile.schedule(operations)
    instructions = sum(map(len, groups))
    return instructions + len(groups) / 2, instructions
