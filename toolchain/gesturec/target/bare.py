"""A generated program compiled on its own and run on a bare core: outputs, cycles and sizes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gesturec.codegen import Program
from gesturec.deployment import Deployment
from gesturec.errors import CheckFailed
from gesturec.model import Model
from gesturec.target.compilers import LIBRARY_FLAGS, find_compiler
from gesturec.target.machine import LINKER_SCRIPT, Executable, Machine
from gesturec.target.trace import RAM_START, Trace

OUTSIDE_STEPS = ""

_ENTRIES = ("run", "encode", "classify")
_GUARD_BYTES = 64
_STACK_BYTES = 32 * 1024
_PAINT = 0xC5


@dataclass(frozen=True)
class Run:
    """One call of `<name>_run`. The figures by step are keyed by C symbol, and hold what the step
    calls; what lies outside the steps, such as the classifier, is under `OUTSIDE_STEPS`."""

    output: np.ndarray
    class_index: int
    work: bytes
    instructions: int
    quick_cycles: int
    step_cycles: Counter[str]
    step_stalls: Counter[str]
    stack_bytes: int

    @property
    def cycles(self) -> int:
        return self.step_cycles.total()

    @property
    def cycles_with_flash(self) -> int:
        return self.cycles + self.step_stalls.total()


class BareProgram:
    """`offset` moves the caller's three buffers off their word boundaries. The flags go to the
    compiler after its defaults. Whatever would fault or corrupt the chip raises `CheckFailed`."""

    def __init__(
        self,
        model: Model,
        program: Program,
        deployment: Deployment,
        *,
        offset: int = 0,
        flags: Sequence[str] = (),
        library_flags: Sequence[str] = LIBRARY_FLAGS,
    ) -> None:
        self.program, self.board = program, deployment.board
        entry = f"{program.name}_run"
        self.elf = find_compiler(deployment.cc).link(
            program.files,
            self.board.core,
            f"{LINKER_SCRIPT}EXTERN({program.name}_class_name)\n",
            entry,
            library_sources=program.library_sources,
            include_dirs=program.include_dirs,
            defines=program.defines,
            flags=flags,
            library_flags=library_flags,
        )
        self.executable = Executable(self.elf)
        self.flash_bytes = self.executable.flash_bytes
        self._entry = self.executable.address_of(entry)
        self._buffers: list[range] = []
        end = self.executable.ram_end
        for size in (model.network.input_size, model.network.output_size, program.work_bytes):
            start = (end + _GUARD_BYTES) // 8 * 8 + offset
            end = start + size
            self._buffers.append(range(start, end))
        self._stack = range(bottom := (end + _GUARD_BYTES) // 8 * 8, bottom + _STACK_BYTES)

    def ram_bytes(self, stack_bytes: int) -> int:
        """Work buffer, static data and stack. The input and the output are the caller's."""
        return self.program.work_bytes + self.executable.ram_end - RAM_START + stack_bytes

    def run(self, given: np.ndarray) -> Run:
        """Run one input and follow every memory access, at about a million cycles a second."""
        machine = self._detailed
        machine.write(self._stack.start, bytes([_PAINT]) * len(self._stack))
        output, class_index, trace = self._call(machine, given)
        untouched = len(self._stack) - len(
            machine.read(self._stack.start, len(self._stack)).lstrip(bytes([_PAINT]))
        )
        lowest = min(self._stack.start + untouched // 4 * 4, machine.lowest_stack)
        self._check_accesses(trace, lowest)
        cycles, stalls = self._by_step(trace)
        work = machine.read(self._buffers[2].start, len(self._buffers[2]))
        counts = trace.instructions, trace.quick_cycles()
        return Run(output, class_index, work, *counts, cycles, stalls, self._stack.stop - lowest)

    def run_quickly(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Outputs, class indices and `quick_cycles` of many inputs, with accesses unchecked."""
        calls = (self._call(self._quick, given) for given in inputs)
        rows = [(output, index, trace.quick_cycles()) for output, index, trace in calls]
        outputs, classes, cycles = map(np.array, zip(*rows, strict=True))
        return outputs, classes, cycles

    @cached_property
    def _detailed(self) -> Machine:
        return self._machine(detailed=True)

    @cached_property
    def _quick(self) -> Machine:
        return self._machine(detailed=False)

    def _machine(self, detailed: bool) -> Machine:
        machine = Machine(self.executable, self.board.core, self._stack.stop, detailed)
        start = self.executable.ram_end
        machine.write(start, np.random.default_rng(0).bytes(self._stack.start - start))
        return machine

    def _call(self, machine: Machine, given: np.ndarray) -> tuple[np.ndarray, int, Trace]:
        source, output, _ = self._buffers
        assert given.dtype == np.int8 and given.size == len(source)
        machine.write(source.start, given.tobytes())
        class_index, trace = machine.call(self._entry, [buffer.start for buffer in self._buffers])
        return np.frombuffer(machine.read(output.start, len(output)), np.int8), class_index, trace

    def _check_accesses(self, trace: Trace, lowest_stack: int) -> None:
        """Writes stay inside what the code owns. Reads may run on to the end of an aligned word,
        which no memory can refuse."""
        accesses = np.frombuffer(trace.accesses, np.int64)
        starts, writes = accesses >> 8, (accesses & 1).astype(bool)
        ends = starts + ((accesses & 0xFF) >> 1)
        source, *writable = self._buffers
        writable.append(range(RAM_START, self.executable.ram_end))
        writable.append(range(max(lowest_stack, self._stack.start), self._stack.stop))
        allowed = np.zeros(len(accesses), bool)
        for area in writable:
            allowed |= (starts >= area.start) & (ends <= area.stop)
        for area in (source, *writable):
            allowed |= (
                ~writes & (starts >= area.start // 4 * 4) & (ends <= (area.stop + 3) // 4 * 4)
            )
        allowed |= ~writes & (starts < RAM_START)
        if allowed.all():
            return
        first = int(allowed.argmin())
        block = trace.blocks[int(np.searchsorted(trace.first_accesses, first, "right")) - 1]
        names = dict(zip(self._buffers, ("input", "output", "work"), strict=True))
        near = min(names, key=lambda area: max(area.start - ends[first], starts[first] - area.stop))
        raise CheckFailed(
            f"{self.executable.function_at(block.address)} "
            f"{'writes' if writes[first] else 'reads'} memory that is not its own: "
            f"{ends[first] - starts[first]} bytes at {names[near]}[{starts[first] - near.start}], "
            f"a buffer of {len(near)} bytes"
        )

    def _by_step(self, trace: Trace) -> tuple[Counter[str], Counter[str]]:
        """Steps are told by their order, since a compiler may merge two that have the same code."""
        symbols = [step.symbol for step in self.program.steps]
        is_step = dict.fromkeys(symbols, True)
        is_step |= {f"{self.program.name}_{role}": False for role in _ENTRIES}
        addresses = {block.address for block in trace.blocks}
        in_step = {at: is_step.get(self.executable.function_at(at)) for at in addresses}
        cycles: Counter[str] = Counter()
        stalls: Counter[str] = Counter()
        current, waiting = OUTSIDE_STEPS, iter(symbols)
        for block, spent, stalled in trace.timed_blocks(self.board.flash_timing):
            if in_step[block.address] is False:
                current = OUTSIDE_STEPS
            elif in_step[block.address] and current == OUTSIDE_STEPS:
                current = next(waiting)
            cycles[current] += spent
            stalls[current] += stalled
        return cycles, stalls
