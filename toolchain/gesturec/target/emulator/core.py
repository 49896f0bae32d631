"""The processor: Unicorn, with cycle counts, exceptions and sleep added."""

from collections.abc import Callable
from typing import Any

import unicorn
from unicorn import arm_const as arm

from gesturec.target.emulator.bus import Bus, Fault
from gesturec.target.emulator.direct_calls import DirectCalls
from gesturec.target.emulator.frames import EXCEPTION_RETURNS, Frames
from gesturec.target.emulator.instructions import Burst, find_hazards
from gesturec.target.emulator.interrupts import HARD_FAULT, Interrupts
from gesturec.target.emulator.ram import Ram, crossing_fault
from gesturec.target.emulator.system_control import SystemControl
from gesturec.target.emulator.timeline import Timeline
from gesturec.target.image import Image
from gesturec.target.parts import Part
from gesturec.target.timing import Block, time_block

_IT_STATE = 0x0600_FC00
_WAKING_CYCLES = 100  # from sleep to a handler, through the instruction that unmasks it
_ENDLESS_LOOP = b"\xfe\xe7"
_ENDLESS_LOOP_CYCLES = 2000  # only an interrupt ends it, so it need not be timed turn by turn
_DATA_ABORT = 4
_REGISTER_SPACES = (0x4000_0000, 0xE000_0000)
_NOWHERE = 0xFFFF_FFFF


class _Successors(dict[int, tuple[int, "_Successors"]]):
    """For each address seen after `block`: the block's cycles on that path, and what follows."""

    block: Block | None = None
    has_conditional_access = False


class Core:
    """It outlives resets, so that code is translated and timed only once.

    `just_woken` holds while the handler runs that ended a sleep.
    """

    timeline: Timeline
    interrupts: Interrupts
    system: SystemControl

    def __init__(self, part: Part, image: Image, stack_limit: int | None) -> None:
        self.part, self._image = part, image
        uc: Any = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self._uc = uc
        uc.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4 if part.armv7 else arm.UC_CPU_ARM_CORTEX_M0)
        uc.ctl_set_tcg_buffer_size(64 * 2**20)
        uc.mem_map(0, part.flash_bytes, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        uc.mem_write(0, image.content.ljust(part.flash_bytes, b"\xff"))
        self._direct = DirectCalls(uc)
        self._get, self._set = self._direct.read, self._direct.write
        self.ram = Ram(uc, part, stack_limit, self._repair_it_state)
        self._frames = Frames(uc, self._direct, self.ram)
        self._blocks: dict[int, _Successors] = {}
        self._start = self._successors = _Successors()
        self._unwatched: list[Burst] = []
        self._watched: set[int] = set()
        self._stopped = self._returning = self._fpu_used = False
        self._error: BaseException | None = None
        self._at_reset = uc.context_save()
        self._direct.add_hook(unicorn.UC_HOOK_BLOCK, self._on_block)
        uc.hook_add(unicorn.UC_HOOK_INTR, self._on_exception)
        uc.hook_add(unicorn.UC_HOOK_MEM_INVALID, self._on_stray_access)
        self.bus = Bus()
        for start in _REGISTER_SPACES:
            self.map_device(start, 2**20, self.bus.read, self.bus.write)

    @property
    def pc(self) -> int:
        return self._get(arm.UC_ARM_REG_PC)

    def map_device(
        self,
        start: int,
        size: int,
        read: Callable[[int, int], int],
        write: Callable[[int, int, int], None],
    ) -> None:
        """The callbacks get the address, the size, and any value written."""

        def on_read(_handle: int, offset: int, size: int) -> int:
            try:
                return read(start + offset, size)
            except BaseException as error:
                self._fail(error)
                return 0

        def on_write(_handle: int, offset: int, size: int, value: int) -> None:
            try:
                write(start + offset, size, value)
            except BaseException as error:
                self._fail(error)

        self._direct.map_device(start, size, on_read, on_write)

    def map_memory(self, start: int, size: int) -> None:
        self._uc.mem_map(start, size)

    def reset(self, timeline: Timeline) -> None:
        """Every register is dropped, for new devices to add."""
        bus, self.timeline = self.bus, timeline
        bus.registers.clear()
        self.interrupts = Interrupts(bus, timeline, self.part.priority_bits)
        self.system = SystemControl(bus, timeline, self.interrupts, self.part.armv7)
        self.asleep = self.just_woken = self._returning = False
        self._woken_at = -_WAKING_CYCLES
        self._uc.context_restore(self._at_reset)
        self._set(arm.UC_ARM_REG_SP, self._image.word(0))
        self._set(arm.UC_ARM_REG_PC, self._image.word(4))

    def stop(self) -> None:
        """Make `step` return. Within a memory access, that instruction is left undone."""
        self._stopped = True
        self._uc.emu_stop()

    def bus_fault(self) -> None:
        if HARD_FAULT in self.interrupts.active:
            raise Fault("the core locked up: a bus fault within the fault handler")
        self.interrupts.request(HARD_FAULT)
        self.stop()

    def step(self) -> None:
        """Run to the next interrupt, return, sleep or `stop`; if asleep, to the next event."""
        timeline, interrupts = self.timeline, self.interrupts
        if self.asleep:
            if interrupts.ready is None:
                timeline.wait_for(timeline.next_due)
                timeline.run_due()
                if interrupts.ready is None:
                    return
            self.asleep, self._woken_at = False, timeline.now
        if interrupts.ready is not None:
            timeline.attention = 0
            if self._may_take(interrupts.ready):
                self._enter(interrupts.ready)
        self._stopped, self._successors = False, self._start
        try:
            self._uc.emu_start(self.pc | 1, _NOWHERE)
        except unicorn.UcError:
            if self._is_returning():
                self._error = None
            elif self._error is None:
                self._error = Fault(f"an instruction that an {self.part.name} lacks")
        if self._error:
            error, self._error = self._error, None
            raise error
        self.asleep = not (self._stopped or self._returning)
        if self._returning:
            self._leave()
        self.ram.stop_watching_written_words()
        while self._unwatched:
            self._watch(self._unwatched.pop())

    def _on_block(self, _handle: int, address: int, size: int) -> None:
        try:
            try:
                cycles, self._successors = self._successors[address]
            except KeyError:
                cycles, self._successors = self._learn_path(address, size)
            timeline = self.timeline
            timeline.now = now = timeline.now + cycles
            if now >= timeline.attention:
                self._attend()
        except BaseException as error:
            self._fail(error)

    def _attend(self) -> None:
        self.timeline.run_due()
        if (ready := self.interrupts.ready) is not None:
            self.timeline.attention = 0
            if self._may_take(ready):
                self.stop()

    def _fail(self, error: BaseException) -> None:
        self._error = self._error or error
        self.stop()

    def _learn_path(self, address: int, size: int) -> tuple[int, _Successors]:
        code = bytes(self._uc.mem_read(address, size))
        following = self._blocks.get(address)
        if following is None:
            following = self._learn_block(code, address)
        block = self._successors.block
        cycles = block.cycles_before(following.block) if block else 0
        if code == _ENDLESS_LOOP and following is self._successors:
            cycles = _ENDLESS_LOOP_CYCLES
        self._successors[address] = cycles, following
        return cycles, following

    def _learn_block(self, code: bytes, address: int) -> _Successors:
        hazards = find_hazards(code, address)
        if hazards.uses_fpu and not self.system.fpu_enabled:
            raise Fault("an FPU instruction while the FPU is off: enable it in CPACR first")
        self._fpu_used |= hazards.uses_fpu
        self._blocks[address] = known = _Successors()
        known.block = time_block(code, address, "cortex-m4" if self.part.armv7 else "cortex-m0plus")
        known.has_conditional_access = any(access.conditional for access in known.block.accesses)
        self._unwatched += (burst for burst in hazards.bursts if burst.address not in self._watched)
        if self._unwatched:
            self.stop()
        return known

    def _watch(self, burst: Burst) -> None:
        """Memory hooks would slow every access, so each burst instruction gets a hook."""

        get, base, offset = self._get, burst.base, burst.offset
        crossing = self.ram.crossing_starts(burst.words)

        def check(_handle: int, _address: int, _size: int) -> None:
            first = get(base) + offset
            if first % 4:
                self._fail(Fault(f"unaligned {burst.mnemonic} at {first:#x}: it needs whole words"))
            elif first in crossing:
                self._fail(crossing_fault(first))

        self._watched.add(burst.address)
        self._direct.add_hook(unicorn.UC_HOOK_CODE, check, burst.address, burst.address)
        self._uc.ctl_remove_cache(burst.address, burst.address + 4)

    def _repair_it_state(self) -> None:
        """Unicorn stores the IT state before a memory hook, and never clears it."""
        if self._successors.has_conditional_access:
            status = self._get(arm.UC_ARM_REG_XPSR)
            self._set(arm.UC_ARM_REG_XPSR, status & ~_IT_STATE)

    def _may_take(self, exception: int) -> bool:
        if exception == HARD_FAULT:
            return True
        if self._get(arm.UC_ARM_REG_PRIMASK):
            return False
        ceiling = self._get(arm.UC_ARM_REG_BASEPRI)
        return not ceiling or self.interrupts.priority(exception) < ceiling

    def _enter(self, exception: int) -> None:
        vector = self._uc.mem_read(self.system.vector_table.value + 4 * exception, 4)
        handler = int.from_bytes(vector, "little")
        if handler % 2 == 0:
            raise Fault(f"exception {exception} has no handler: its vector is {handler:#x}")
        from_thread = not self.interrupts.active
        self.just_woken = from_thread and self.timeline.now < self._woken_at + _WAKING_CYCLES
        self.timeline.now += self._frames.enter(exception, handler, from_thread, self._fpu_used)
        self.interrupts.enter(exception)

    def _leave(self) -> None:
        last = self._successors.block
        self.timeline.now += self._frames.leave() + (last.cycles if last else 0)
        self._returning = self.just_woken = False
        self.interrupts.leave()

    def _is_returning(self) -> bool:
        """Unicorn's Cortex-M4 reports a handler's return as an exception, its M0 as a bad fetch."""
        self._returning = self.pc >= EXCEPTION_RETURNS and bool(self.interrupts.active)
        return self._returning

    def _on_exception(self, _uc: unicorn.Uc, number: int, _: None) -> None:
        if self._is_returning():
            self.stop()
        elif number == _DATA_ABORT:
            raise Fault("unaligned access, which a Cortex-M0+ allows at no size")
        else:
            raise Fault("a breakpoint, a supervisor call, or a jump to where no code can run")

    def _on_stray_access(
        self, _uc: unicorn.Uc, kind: int, address: int, _size: int, _value: int, _: None
    ) -> bool:
        writing = kind in (unicorn.UC_MEM_WRITE_UNMAPPED, unicorn.UC_MEM_WRITE_PROT)
        fetching = kind in (unicorn.UC_MEM_FETCH_UNMAPPED, unicorn.UC_MEM_FETCH_PROT)
        self._error = self.ram.explain_stray(
            "write" if writing else "fetch" if fetching else "read", address
        )
        return False
