"""The multiply-accumulates of a register tile, in an order that lets loads pipeline.

A load takes two cycles, but one right after another takes one. So nothing is loaded until an
instruction lacks an operand, and then every free register is filled.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from gesturec.codegen.fused.tiles.geometry import Taps

INPUTS, WEIGHTS = "ip", "lr"
REGISTERS = tuple(f"r{n}" for n in range(12))

# How a word of weights meets a word of inputs:
#   borrowed   as it is, and then its low bytes alone. The first sum is 256 * odd + even, which
#              one subtraction a tile takes apart: four products for one extraction.
#   bytes      its high bytes, then its low bytes. For weights or sums too large to borrow.
#   depthwise  half by half.
Product = Literal["borrowed", "bytes", "depthwise"]

Word = tuple[str, int]  # base register and byte offset


class Operation(NamedTuple):
    """`text` has a {} field for the register of each of `words`."""

    text: str
    words: tuple[Word, ...]


class Tile(NamedTuple):
    """`step` is the stride in pixels, and `pixel_bytes` the distance between two input pixels."""

    product: Product
    pixels: int
    channels: int
    taps: Taps
    step: int
    pixel_bytes: int

    def sum(self, pixel: int, channel: int) -> str:
        return REGISTERS[-1 - pixel * self.channels - channel]

    @property
    def spare(self) -> tuple[str, ...]:
        return REGISTERS[: -self.pixels * self.channels]

    @property
    def pair_bytes(self) -> int:
        """The weights of one pair in one kernel row."""
        return 4 * len(self.taps) * (1 if self.product == "depthwise" else self.channels // 2)

    def operations(self, pairs: int, inputs: int = 0, weights: int = 0) -> Iterator[Operation]:
        """One kernel row over `pairs` words of each pixel, from the given byte offsets."""
        # Taps a stride apart share all inputs but one.
        order = sorted(range(len(self.taps)), key=lambda tap: tap % self.step)
        words = self.pair_bytes // 4 // len(self.taps)
        for pair in range(pairs):
            for tap in order:
                values = {
                    pixel: (
                        INPUTS,
                        inputs + (pixel * self.step + tap) * self.pixel_bytes + 4 * pair,
                    )
                    for pixel in self.taps[tap]
                }
                for word in range(words if values else 0):
                    offset = weights + pair * self.pair_bytes + 4 * (tap * words + word)
                    yield from self._products((WEIGHTS, offset), values, pair, word)

    def _products(
        self, weight: Word, values: dict[int, Word], pair: int, word: int
    ) -> Iterator[Operation]:
        def accumulate(name: str, channel: int, factor: str = "{0}") -> Iterator[Operation]:
            for pixel, value in values.items():
                total = self.sum(pixel, channel)
                yield Operation(f"{name} {total}, {{1}}, {factor}, {total}", (weight, value))

        if self.product == "depthwise":
            yield from accumulate("smlabb", pair)
            yield from accumulate("smlatt", pair + 2)
            return
        if self.product == "borrowed":
            yield from accumulate("smlad", 2 * word + 1)
        else:
            yield Operation(f"sxtb16 {self.spare[-1]}, {{0}}, ror #8", (weight,))
            yield from accumulate("smlad", 2 * word + 1, self.spare[-1])
        yield Operation("sxtb16 {0}, {0}", (weight,))
        yield from accumulate("smlad", 2 * word)

    def schedule(self, operations: Iterable[Operation]) -> list[list[str]]:
        """Groups of instructions: loads, then arithmetic, and so on."""
        return _allocate(list(operations), self.spare[: -1 if self.product == "bytes" else None])


def _allocate(operations: Sequence[Operation], registers: Sequence[str]) -> list[list[str]]:
    last_uses = {word: n for n, operation in enumerate(operations) for word in operation.words}
    waiting = list(reversed(last_uses))
    free = list(registers)
    held: dict[Word, str] = {}
    groups: list[list[str]] = []
    for n, (text, words) in enumerate(operations):
        if not all(word in held for word in words):
            loads = []
            while free and waiting:
                base, offset = word = waiting.pop()
                held[word] = free.pop(0)
                loads.append(f"ldr {held[word]}, [{base}, #{offset}]")
            groups += [loads, []]
        groups[-1].append(text.format(*(held[word] for word in words)))
        free += [held.pop(word) for word in words if last_uses[word] == n]
    return groups


@lru_cache(maxsize=4096)
def pair_price(
    product: Product, pixels: int, channels: int, taps: Taps, step: int
) -> tuple[float, float]:
    """Cycles and instructions for one pair of one kernel row, in a long run of them."""
    sample = 2 if product == "depthwise" or len(taps) > 1 else 6
    tile = Tile(product, pixels, channels, taps, step, 4 * sample)
    groups = tile.schedule(tile.operations(sample))
    instructions = sum(map(len, groups))
    return (instructions + len(groups) / 2) / sample, instructions / sample
