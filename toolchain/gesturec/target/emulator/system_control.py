"""The core's own registers: SysTick, the system control block and the DWT's cycle counter."""

from gesturec.target.emulator.bus import Bus, Device, Fault
from gesturec.target.emulator.interrupts import HARD_FAULT, SYSTICK, Interrupts
from gesturec.target.emulator.timeline import Timeline

# Implementer 0 in place of Arm's 0x41 is how the firmware knows that it is emulated.
_CPUID_M4, _CPUID_M0_PLUS = 0x000F_C241, 0x000C_C601
_RESET_REQUEST = 0x05FA_0004
_WORD = 0xFFFF_FFFF


class Reset(Exception):
    """Ends a run of the core so that the chip can start again."""

    def __init__(self, power_lost: bool) -> None:
        self.power_lost = power_lost


class SysTick(Device):
    def __init__(self, bus: Bus, timeline: Timeline, interrupts: Interrupts) -> None:
        super().__init__(bus, "SysTick", 0xE000_E010)
        self._timeline, self._interrupts = timeline, interrupts
        self._timer = timeline.timer(self._wrap)
        self._zero_at, self._wrapped = 0, False
        self._control = self.add(0x0, 4, read=self._read_control, write=self._restart)
        self._reload = self.add(0x4)
        self.add(0x8, read=self._count, write=self._restart)

    def _period(self) -> int:
        return self._reload.field(0, 24) + 1

    def _restart(self, _: int) -> None:
        self._zero_at = self._timeline.now
        self._timer.stop()
        if self._control.field(0):
            if not self._control.field(2):
                raise Fault("SysTick is unclocked: set CLKSOURCE to count core cycles")
            self._timer.start_at(self._zero_at + self._period())

    def _wrap(self) -> None:
        self._zero_at, self._wrapped = self._zero_at + self._period(), True
        self._timer.start_at(self._zero_at + self._period())
        if self._control.field(1):
            self._interrupts.request(SYSTICK)

    def _count(self) -> int:
        return (self._zero_at - self._timeline.now) % self._period() * self._control.field(0)

    def _read_control(self) -> int:
        wrapped, self._wrapped = self._wrapped, False
        return self._control.field(0, 3) | wrapped << 16


class SystemControl(Device):
    def __init__(self, bus: Bus, timeline: Timeline, interrupts: Interrupts, armv7: bool) -> None:
        super().__init__(bus, "SCB", 0xE000_0000)
        self._timeline, self._interrupts = timeline, interrupts
        self._counted, self._counted_at, self._counting = 0, 0, False
        SysTick(bus, timeline, interrupts)
        self.add(0xED00, read=lambda: _CPUID_M4 if armv7 else _CPUID_M0_PLUS)
        self.add(0xED04, read=lambda: (SYSTICK in interrupts.pending) << 26)
        self.vector_table = self.add(0xED08)
        self.add(0xED0C, read=lambda: 0xFA05_0000, write=self._request_reset)
        self.fpu_enabled = False
        if armv7:
            self.add(0xED28, read=lambda: 0)
            self.add(0xED2C, read=lambda: 0)
            self.add(0xED88, write=self._set_coprocessor_access)
            self.add(0xEF34, 0xC000_0000)
            self._debug = self.add(0xEDFC, write=self._switch_counter)
            self._trace = self.add(0x1000, 0x4000_0000, write=self._switch_counter)
            self.add(0x1004, read=self._cycles, write=self._set_cycles)

    def _set_coprocessor_access(self, access: int) -> None:
        self.fpu_enabled = access >> 20 & 0xF == 0xF

    def _request_reset(self, value: int) -> None:
        if value & 0xFFFF_0004 != _RESET_REQUEST:
            return
        if not self._interrupts.active:
            raise Reset(power_lost=False)
        exception = self._interrupts.active[-1]
        if exception == HARD_FAULT:
            raise Fault("a read of spoilt data flash faulted, and the firmware did not recover")
        raise Fault(f"the handler of exception {exception} resets the chip: it was not expected")

    def _cycles(self) -> int:
        # Time moves a block at a time, but two reads in one block must differ.
        self._timeline.now += 1
        return self._counted + (self._timeline.now - self._counted_at) * self._counting & _WORD

    def _set_cycles(self, cycles: int) -> None:
        self._counted, self._counted_at = cycles, self._timeline.now

    def _switch_counter(self, _: int) -> None:
        self._set_cycles(self._cycles())
        self._counting = bool(self._debug.field(24) and self._trace.field(0))
