"""Chooses a kernel for each layer: the fewest worst-case cycles with flash waits that fit."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from gesturec.codegen.classifier import price_classifier
from gesturec.codegen.kernel import Backend, Kernel, flash_stalls
from gesturec.codegen.memory import ALIGNMENT, Layout, Schedule, Tensors, lay_out
from gesturec.codegen.program import Cost
from gesturec.deployment import Deployment
from gesturec.limits import Limits
from gesturec.model import Model

_ENTRY_STACK_BYTES = 24  # and two more registers to hold the places of four steps or more
_ENTRY_FLASH_BYTES, _CALL_FLASH_BYTES = 60, 12
_ENTRY_CYCLES, _CALL_CYCLES = 16, 4
_FRONT_SIZE = 24  # trade-offs of flash against cycles that are kept from layer to layer

_Partial = tuple[float, float, Schedule]  # flash, cycles with flash waits, steps so far
_Place = tuple[int, bool]  # the next layer, and whether its input is wide


class _Choice(NamedTuple):
    kernel: Kernel
    start: _Place
    end: _Place
    ram_bytes: int


@dataclass(frozen=True)
class Plan:
    tensors: Tensors
    schedule: Schedule
    layout: Layout
    cost: Cost


class Planner:
    def __init__(self, model: Model, backend: Backend, deployment: Deployment) -> None:
        board = deployment.board
        self._model, self._board = model, board
        self._tensors = Tensors(model.network)
        self._classifier = price_classifier(model, board)
        layers = range(len(model.network.layers))
        computed = [*filter(self._tensors.is_computed, layers), len(layers)]
        places = [next(n for n in computed if n >= index) for index in range(len(layers) + 1)]
        self._first, self._last = (computed[0], False), (computed[-1], False)
        self._choices = [
            _Choice(
                kernel,
                (index, kernel.wide_input),
                (places[index + kernel.layer_count], kernel.wide_output),
                self._ram(index, kernel),
            )
            for index in computed[:-1]
            for kernel in backend.kernels(model.network, index, deployment)
        ]

    def best(self, limits: Limits) -> Plan:
        """The fastest plan within the limits of flash and RAM, or else the closest to them."""
        flash = math.inf if limits.flash_bytes is None else limits.flash_bytes
        ram = math.inf if limits.ram_bytes is None else limits.ram_bytes
        front, closest = self._front(ram, flash) or self._front(self._least_cap(), flash), None
        while front:
            plan = self._fastest(front, flash)
            if plan.cost.ram_bytes <= ram:
                return plan
            if closest is None or plan.cost.ram_bytes < closest.cost.ram_bytes:
                closest = plan
            # Gaps between buffers, or another step's stack, took more than any one step needs.
            cap = max(self._ram(index, kernel) for index, kernel in plan.schedule) - 1
            front = self._front(cap, flash)
        assert closest
        return closest

    def _ram(self, index: int, kernel: Kernel) -> int:
        stack = _ENTRY_STACK_BYTES + kernel.stack_bytes
        return self._tensors.need(index, kernel) + ALIGNMENT - 1 + stack

    def _least_cap(self) -> float:
        """The RAM of the largest step, in the plan where that is least."""
        least = defaultdict(lambda: math.inf, {self._first: 0.0})
        for _, start, end, ram in self._choices:
            least[end] = min(least[end], max(least[start], ram))
        return least[self._last]

    def _front(self, cap: float, flash: float) -> list[_Partial]:
        """Whole plans whose steps each need at most `cap` bytes, from smallest to fastest."""
        allowed = [choice for choice in self._choices if choice.ram_bytes <= cap]
        fastest = self._plans(allowed, kept=1)
        if not fastest or self._flash(fastest[0][2]) <= flash:
            return fastest
        return self._plans(allowed, _FRONT_SIZE)

    def _plans(self, choices: Sequence[_Choice], kept: int) -> list[_Partial]:
        reached: dict[_Place, list[_Partial]] = defaultdict(list, {self._first: [(0, 0, ())]})
        fronts: dict[_Place, list[_Partial]] = {}
        for kernel, start, end, _ in choices:
            if start not in fronts:
                fronts[start] = _undominated(reached[start], kept)
            more_time, step = kernel.cycles + kernel.stalls, (start[0], kernel)
            for size, time, steps in fronts[start]:
                reached[end].append((size + kernel.flash_bytes, time + more_time, (*steps, step)))
        return _undominated(reached[self._last], kept)

    def _fastest(self, front: Sequence[_Partial], flash: float) -> Plan:
        schedule = next(
            (steps for _, _, steps in reversed(front) if self._flash(steps) <= flash), front[0][2]
        )
        layout = lay_out(self._tensors, schedule)
        kernels = [*(kernel for _, kernel in schedule), self._classifier]
        cycles = _ENTRY_CYCLES + sum(kernel.cycles + _CALL_CYCLES for kernel in kernels)
        entry = _ENTRY_FLASH_BYTES + _CALL_FLASH_BYTES * len(kernels)
        waiting = sum(kernel.stalls for kernel in kernels) + flash_stalls(self._board, entry)
        stack = (
            _ENTRY_STACK_BYTES
            + 8 * (len(schedule) > 3)
            + max(kernel.stack_bytes for kernel in kernels)
        )
        cost = Cost(
            round(cycles),
            round(cycles + waiting),
            (cycles + waiting) * 1000 / self._board.clock_hz,
            self._flash(schedule),
            layout.work_bytes + stack,
            self._model.weight_bytes,
            self._model.macs,
        )
        return Plan(self._tensors, schedule, layout, cost)

    def _flash(self, schedule: Schedule) -> int:
        kernels = [*(kernel for _, kernel in schedule), self._classifier]
        shared = {name: size for kernel in kernels for name, size in kernel.shared_flash.items()}
        own = sum(kernel.flash_bytes + _CALL_FLASH_BYTES for kernel in kernels)
        return round(_ENTRY_FLASH_BYTES + own + sum(shared.values()))


def _undominated(partials: list[_Partial], kept: int) -> list[_Partial]:
    """From smallest to fastest, thinned out evenly."""
    if kept == 1:
        return [min(partials, key=itemgetter(1))] if partials else []
    front: list[_Partial] = []
    for partial in sorted(partials, key=itemgetter(0, 1)):
        if not front or partial[1] < front[-1][1]:
            front.append(partial)
    if len(front) > kept:
        return [front[n * (len(front) - 1) // (kept - 1)] for n in range(kept)]
    return front
