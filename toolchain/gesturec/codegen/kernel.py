"""What a back end offers the planner: ways to run layers, each with its price."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from gesturec.board import Board
from gesturec.codegen.program import Library
from gesturec.deployment import Deployment
from gesturec.model import Network


@dataclass(frozen=True)
class Code:
    """The C of one step: its constants and helpers, then the statements of its function.

    The statements see `const int8_t *input` (and `other`, for a layer with two inputs),
    `int8_t *output` and, if the kernel asked for any, a word-aligned `void *scratch`.
    """

    definitions: str
    body: str


@dataclass(slots=True)
class Kernel:
    """One way to run `layer_count` layers in a row. Pricing it must not write any code.

    `write` takes the function's name, with which every name that it defines must start.
    `stalls` are the cycles that flash wait states add. `shared_flash` names code that several
    kernels call, and that is paid for once. An `in_place` kernel may be given one address for
    input and output. A `wide_output` is left as 16-bit values, each four in the order 0, 2, 1, 3,
    and only a kernel with `wide_input` can follow it.
    """

    method: str
    write: Callable[[str], Code]
    cycles: float
    stalls: float
    flash_bytes: float
    scratch_bytes: int = 0
    stack_bytes: int = 48
    layer_count: int = 1
    in_place: bool = False
    wide_input: bool = False
    wide_output: bool = False
    shared_flash: Mapping[str, int] = field(default_factory=dict)


class Backend(Protocol):
    """A module with these two functions."""

    def kernels(self, network: Network, index: int, deployment: Deployment) -> Sequence[Kernel]:
        """The ways to run layer `index`, at least one of them without the layers after it."""

    def library(self, deployment: Deployment) -> Library:
        """What the kernels need beside the generated files."""


def has_dsp(board: Board) -> bool:
    return board.core != "cortex-m0plus"


def flash_stalls(board: Board, fetched_bytes: float, jumps: float = 0) -> float:
    """The cycles spent waiting for code or constants that are not in the cache."""
    timing = board.flash_timing
    if timing is None:
        return 0
    in_order, jump = timing.miss_cycles(True), timing.miss_cycles(False)
    return fetched_bytes / timing.cache_line_bytes * in_order + jumps * (jump - in_order)


def fetched_in_passes(board: Board, size: float, passes: float) -> float:
    """The bytes that come from flash when `size` bytes are read in order, `passes` times over."""
    timing = board.flash_timing
    cache, ways = (timing.cache_bytes, timing.cache_ways) if timing else (0, 1)
    # A set that holds one line too many loses them all on every pass.
    lost = min(size, max(0, size - cache) * (ways + 1))
    return size + lost * (passes - 1)


def fetched_at_random(board: Board, size: int, entry: int, reads: int) -> tuple[float, float]:
    """The bytes and the jumps of `reads` random entries from a table of `size` bytes."""
    timing = board.flash_timing
    if timing is None:
        return 0, 0
    line = timing.cache_line_bytes
    lines_each = (entry + line - 4) / line
    wanted, held = reads * lines_each * line, 0.7 * timing.cache_bytes
    fetched = -size * math.expm1(-wanted / size)
    if fetched > held:
        fetched = held + (wanted + size * math.log1p(-held / size)) * (1 - held / size)
    return fetched, fetched / line / math.sqrt(lines_each)
