"""The MPS2 AN386: UART 0, timer 0, and the PSRAM that stands in for foil and flash."""

from gesturec.board import Board
from gesturec.target.emulator.bus import Device
from gesturec.target.emulator.core import Core
from gesturec.target.emulator.outside import Outside
from gesturec.target.emulator.uart import Uart

_CLOCK_HZ = 25_000_000
_PSRAM, _COUNTS_BYTES, _PSRAM_BYTES = 0x2100_0000, 4096, 65_536
_UART_IRQ, _TIMER_IRQ = 0, 8


class Mps2:
    reset_hz = _CLOCK_HZ

    def __init__(self, core: Core, outside: Outside, _board: Board) -> None:
        self._core, self._outside = core, outside
        core.map_device(_PSRAM, _COUNTS_BYTES, self._count, lambda *_: None)
        core.map_memory(_PSRAM + _COUNTS_BYTES, _PSRAM_BYTES)

    def reset(self) -> Uart:
        _Timer(self._core)
        return _CmsdkUart(self._core, self._outside)

    def _count(self, address: int, _size: int) -> int:
        return self._outside.foil.measure((address - _PSRAM) // 4)


class _CmsdkUart(Uart):
    def __init__(self, core: Core, outside: Outside) -> None:
        super().__init__(core, outside, "UART0", 0x4000_4000)
        self._byte, self._full, self._overrun = 0, False, False
        self.add(0x00, read=self._take, write=self._send)
        self.add(0x04, read=self._state, write=self._clear_overrun)
        self._control = self.add(0x08)
        self.add(0x0C, write=lambda _: core.interrupts.set_line(_UART_IRQ, False))
        self._divider = self.add(0x10)

    def receive(self, byte: int) -> None:
        if self._control.field(1):
            self.check_baud(_CLOCK_HZ / max(1, self._divider.value))
            self._byte, self._overrun, self._full = byte, self._overrun or self._full, True
            self.core.interrupts.set_line(_UART_IRQ, bool(self._control.field(3)))

    def _take(self) -> int:
        self._full = False
        return self._byte

    def _send(self, byte: int) -> None:
        if self._control.field(0):
            self.check_baud(_CLOCK_HZ / max(1, self._divider.value))
            self.transmit(byte & 0xFF)

    def _state(self) -> int:
        if not self.core.interrupts.active:
            self.timeline.wait_for(self.room_at(0))
        elif not (self._full or self._overrun):
            self.hurry()
        return (self.timeline.now < self.room_at(0)) | self._full << 1 | self._overrun << 3

    def _clear_overrun(self, flags: int) -> None:
        self._overrun &= not flags & 0x8


class _Timer(Device):
    def __init__(self, core: Core) -> None:
        super().__init__(core.bus, "TIMER0", 0x4000_0000)
        self._core, self._due = core, 0
        self._timer = core.timeline.timer(self._expire)
        self._control = self.add(0x0, write=self._switch)
        self._first = self.add(0x4)
        self._reload = self.add(0x8)
        self.add(0xC, write=lambda _: core.interrupts.set_line(_TIMER_IRQ, False))

    def _switch(self, control: int) -> None:
        self._timer.stop()
        if control & 1:
            self._due = self._core.timeline.now + self._first.value + 1
            self._timer.start_at(self._due)

    def _expire(self) -> None:
        self._due += self._reload.value + 1
        self._timer.start_at(self._due)
        self._core.interrupts.set_line(_TIMER_IRQ, bool(self._control.field(3)))
