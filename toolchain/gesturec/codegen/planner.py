"""Chooses a kernel for each layer: the fewest worst-case cycles with flash waits that fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

from gesturec.codegen.classifier import price_classifier
from gesturec.codegen.kernel import Backend, Kernel, flash_stalls
from gesturec.codegen.memory import ALIGNMENT, Layout, Schedule, Tensors, lay_out
from gesturec.codegen.program import Cost
from gesturec.deployment import Deployment
from gesturec.limits import Limits
from gesturec.model import Model

_ENTRY_STACK_BYTES = 40
_ENTRY_FLASH_BYTES, _CALL_FLASH_BYTES = 60, 12
_ENTRY_CYCLES, _CALL_CYCLES = 16, 4
_FRONT_SIZE = 24  # trade-offs of flash against cycles that are kept from layer to layer

_Partial = tuple[float, float, Schedule]  # flash, cycles with flash waits, steps so far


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
        self._choices = {
            index: backend.kernels(model.network, index, deployment)
            for index in range(len(model.network.layers))
            if self._tensors.is_computed(index)
        }

    def best(self, limits: Limits) -> Plan:
        """The fastest plan within the limits of flash and RAM, or else the closest to them."""
        flash = math.inf if limits.flash_bytes is None else limits.flash_bytes
        ram = math.inf if limits.ram_bytes is None else limits.ram_bytes
        needs = {
            index: [self._ram(index, kernel) for kernel in kernels]
            for index, kernels in self._choices.items()
        }
        cap = max(ram, self._least_cap(needs))
        closest = None
        while front := self._front(needs, cap, flash):
            plan = self._fastest(front, flash)
            if plan.cost.ram_bytes <= ram:
                return plan
            if closest is None or plan.cost.ram_bytes < closest.cost.ram_bytes:
                closest = plan
            # Gaps between buffers, or another step's stack, took more than any one step needs.
            cap = max(self._ram(index, kernel) for index, kernel in plan.schedule) - 1
        assert closest
        return closest

    def _ram(self, index: int, kernel: Kernel) -> int:
        stack = _ENTRY_STACK_BYTES + kernel.stack_bytes
        return self._tensors.need(index, kernel) + ALIGNMENT - 1 + stack

    def _least_cap(self, needs: dict[int, list[int]]) -> int:
        least = [0] * (len(self._model.network.layers) + 1)
        for index in reversed(range(len(least) - 1)):
            least[index] = min(
                (
                    max(need, least[index + kernel.layer_count])
                    for need, kernel in zip(
                        needs.get(index, ()), self._choices.get(index, ()), strict=True
                    )
                ),
                default=least[index + 1],
            )
        return least[0]

    def _front(self, needs: dict[int, list[int]], cap: float, flash: float) -> list[_Partial]:
        """Whole plans whose steps each need at most `cap` bytes, from smallest to fastest."""
        count = len(self._model.network.layers)
        largest = sum(max(k.flash_bytes for k in kernels) for kernels in self._choices.values())
        flash_is_short = 2 * (largest + self._classifier.flash_bytes) > flash
        fronts: list[list[_Partial]] = [[(0, 0, ())], *([] for _ in range(count))]
        for index in range(count):
            front = _undominated(fronts[index])
            if index not in self._choices:
                fronts[index + 1] += front
                continue
            allowed = [
                (kernel.flash_bytes, kernel.cycles + kernel.stalls, ((index, kernel),))
                for need, kernel in zip(needs[index], self._choices[index], strict=True)
                if need <= cap
            ]
            for size, time, steps in front if flash_is_short else front[-1:]:
                for more_size, more_time, step in allowed:
                    fronts[index + step[0][1].layer_count].append(
                        (size + more_size, time + more_time, (*steps, *step))
                    )
        return _undominated(fronts[count])

    def _fastest(self, front: Sequence[_Partial], flash: float) -> Plan:
        schedule = next(
            (steps for _, _, steps in reversed(front) if self._flash(steps) <= flash), front[0][2]
        )
        layout = lay_out(self._tensors, schedule)
        kernels = [*(kernel for _, kernel in schedule), self._classifier]
        cycles = _ENTRY_CYCLES + sum(kernel.cycles + _CALL_CYCLES for kernel in kernels)
        entry = _ENTRY_FLASH_BYTES + _CALL_FLASH_BYTES * len(kernels)
        waiting = sum(kernel.stalls for kernel in kernels) + flash_stalls(self._board, entry)
        stack = _ENTRY_STACK_BYTES + max(kernel.stack_bytes for kernel in kernels)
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


def _undominated(partials: list[_Partial]) -> list[_Partial]:
    front: list[_Partial] = []
    for partial in sorted(partials, key=itemgetter(0, 1)):
        if not front or partial[1] < front[-1][1]:
            front.append(partial)
    if len(front) > _FRONT_SIZE:
        return [front[n * (len(front) - 1) // (_FRONT_SIZE - 1)] for n in range(_FRONT_SIZE)]
    return front
