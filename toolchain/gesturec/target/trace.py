"""The record of one emulated call, and the cycles that it adds up to."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise

from gesturec.board import FlashTiming
from gesturec.errors import CheckFailed
from gesturec.target.flash_cache import FlashCache
from gesturec.target.timing import Block, unaligned_cycles

RAM_START = 0x2000_0000
_FETCH_AHEAD_BYTES = 4  # the core has fetched this far past a branch by the time it is taken


@dataclass
class Trace:
    """The blocks that ran and, in a detailed trace, every memory access in order.

    An access is `address << 8 | size << 1 | is_write`. `conditional` maps the index of an access
    to its instruction, for blocks in which an IT instruction may skip one.
    """

    blocks: list[Block] = field(default_factory=list)
    accesses: "array[int]" = field(default_factory=lambda: array("q"))
    first_accesses: list[int] = field(default_factory=list)
    conditional: dict[int, int] = field(default_factory=dict)

    @property
    def instructions(self) -> int:
        return sum(block.instructions for block in self.blocks)

    def quick_cycles(self) -> int:
        """Zero-wait cycles from the blocks alone: as if all data were aligned and none skipped."""
        return sum(block.cycles_before(following) for block, following in self._pairs())

    def timed_blocks(self, flash: FlashTiming | None) -> Iterator[tuple[Block, int, int]]:
        """Each block of a detailed trace, with its zero-wait cycles and its flash stalls."""
        cache = FlashCache(flash) if flash else None
        line_bytes = cache.line_bytes if cache else 1
        accesses, skippable = self.accesses, self.conditional
        spans = pairwise(chain(self.first_accesses, [len(accesses)]))
        for (block, following), (index, end) in zip(self._pairs(), spans, strict=True):
            cycles = block.cycles_before(following)
            stalls_before = cache.stalls if cache else 0
            line = block.address // line_bytes
            for at, transfers, own_cycles, must_align, conditional in block.accesses:
                if conditional and (index == end or skippable[index] != at):
                    cycles -= own_cycles - 1
                    continue
                for access in accesses[index : index + transfers]:
                    address, size = access >> 8, min((access & 0xFF) >> 1, 4)
                    if address % size:
                        if must_align:
                            raise CheckFailed(
                                f"the instruction at {at:#x} faults on the chip: "
                                f"its address {address:#x} is not aligned"
                            )
                        cycles += unaligned_cycles(address, size)
                    if cache and address < RAM_START:
                        while line * line_bytes < at + _FETCH_AHEAD_BYTES:
                            cache.read(line)
                            line += 1
                        cache.read(address // line_bytes)
                        if address % line_bytes + size > line_bytes:
                            cache.read(address // line_bytes + 1)
                index += transfers
            assert index == end, f"the block at {block.address:#x} made unforeseen accesses"
            while cache and line * line_bytes < block.end + _FETCH_AHEAD_BYTES:
                cache.read(line)
                line += 1
            yield block, cycles, cache.stalls - stalls_before if cache else 0

    def _pairs(self) -> Iterator[tuple[Block, Block | None]]:
        return zip(self.blocks, chain(self.blocks[1:], [None]), strict=True)
