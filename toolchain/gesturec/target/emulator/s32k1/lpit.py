"""Channel 0 of the periodic timer."""

from gesturec.target.emulator.bus import Device, Fault
from gesturec.target.emulator.core import Core
from gesturec.target.emulator.s32k1.clocks import Clocks


class Lpit(Device):
    def __init__(self, core: Core, clocks: Clocks) -> None:
        super().__init__(core.bus, "LPIT0", 0x4003_7000)
        clocks.add_gate(self, 0xDC)
        self._core, self._clocks = core, clocks
        self._irq = 48 if core.part.armv7 else 20
        self._timer = core.timeline.timer(self._expire)
        self._due, self._expired = 0.0, False
        self._module = self.add(0x08)
        self.add(0x0C, read=lambda: int(self._expired), write=self._acknowledge)
        self._interrupt_enable = self.add(0x10, write=self._update_line)
        self._reload = self.add(0x20, write=self._require_enabled)
        self.add(0x28, write=self._switch)

    def _require_enabled(self, _value: int) -> None:
        if not self._module.field(0):
            raise Fault("LPIT0 is unclocked: set M_CEN before its channel's registers")

    def _switch(self, control: int) -> None:
        self._timer.stop()
        if control & 1:
            self._require_enabled(control)
            self._due = self._core.timeline.now
            self._start_period()

    def _start_period(self) -> None:
        seconds = (self._reload.value + 1) / self._clocks.functional_hz(self)
        self._due += seconds * self._core.timeline.hz
        self._timer.start_at(round(self._due))

    def _expire(self) -> None:
        self._expired = True
        self._update_line()
        self._start_period()

    def _acknowledge(self, flags: int) -> None:
        self._expired &= not flags & 1
        self._update_line()

    def _update_line(self, _value: int = 0) -> None:
        asserted = self._expired and bool(self._interrupt_enable.field(0))
        self._core.interrupts.set_line(self._irq, asserted)
