"""The LPUART that the host is wired to, with its four-byte FIFOs and its overrun."""

from collections import deque
from typing import NoReturn

from gesturec.board import Wiring
from gesturec.target.emulator.bus import Device, Fault
from gesturec.target.emulator.core import Core
from gesturec.target.emulator.outside import Outside
from gesturec.target.emulator.s32k1.clocks import Clocks
from gesturec.target.emulator.s32k1.pins import Pins
from gesturec.target.emulator.uart import Uart

_BASE, _GATE_OFFSET = 0x4006_A000, 0x1A8
_BAUD, _STAT, _CTRL, _DATA, _FIFO, _WATER = 0x10, 0x14, 0x18, 0x1C, 0x28, 0x2C
_OR, _RDRF, _TC, _TDRE = 1 << 19, 1 << 21, 1 << 22, 1 << 23
_RE, _TE, _RIE, _ORIE = 1 << 18, 1 << 19, 1 << 21, 1 << 27
_RXFE, _TXFE, _RXEMPT = 1 << 3, 1 << 7, 1 << 12
_BOTH_EDGES = 1 << 17
_FIFO_BYTES = 4


def add_unwired_lpuart(core: Core, clocks: Clocks, wiring: Wiring) -> None:
    number = 1 - wiring.uart

    def refuse(_value: int = 0) -> NoReturn:
        raise Fault(f"wrong pin: the host is wired to LPUART{wiring.uart}, not LPUART{number}")

    device = Device(core.bus, f"LPUART{number}", _BASE + 0x1000 * number)
    clocks.add_gate(device, _GATE_OFFSET + 4 * number)
    for offset in (_BAUD, _STAT, _CTRL, _DATA, _FIFO, _WATER):
        device.add(offset, read=refuse, write=refuse)


class Lpuart(Uart):
    def __init__(
        self, core: Core, outside: Outside, clocks: Clocks, pins: Pins, wiring: Wiring
    ) -> None:
        number = wiring.uart
        super().__init__(core, outside, f"LPUART{number}", _BASE + 0x1000 * number)
        clocks.add_gate(self, _GATE_OFFSET + 4 * number)
        clocks.watchers.append(self._forget_setup)
        self._clocks, self._pins, self._wiring = clocks, pins, wiring
        self._irq = 31 + 2 * number if core.part.armv7 else 31 - number
        self._received: deque[int] = deque()
        self._overrun = False
        self._checked_pins: set[str] = set()
        self._rx_depth = self._tx_depth = 1
        self._rx_water = self._tx_water = 0
        self._baud = self.add(_BAUD, 0x0F00_0004, write=self._configure)
        self.add(_STAT, read=self._status, write=self._acknowledge)
        self._control = self.add(_CTRL, write=self._set_control)
        self.add(_DATA, read=self._take, write=self._send)
        self._fifo = self.add(_FIFO, 0x00C0_0011, write=self._configure)
        self._water = self.add(_WATER, write=self._set_levels)

    def receive(self, byte: int) -> None:
        if not (self.gate_open and self._control.value & _RE):
            return
        if self._wiring.rx_pin not in self._checked_pins:
            self._check_setup(self._wiring.rx_pin, "RX")
        if self._overrun or len(self._received) == self._rx_depth:
            self._overrun = True
        else:
            self._received.append(byte)
        self._update_line()

    def _forget_setup(self) -> None:
        self._checked_pins.clear()

    def _check_setup(self, pin: str, signal: str) -> None:
        samples, divisor = self._baud.field(24, 5) + 1, self._baud.field(0, 13)
        if samples < 4 or (samples < 8 and not self._baud.value & _BOTH_EDGES):
            raise Fault(f"wrong baud rate: {self.name}'s OSR must be 7 or more, or 3 with BOTHEDGE")
        hz = self._clocks.functional_hz(self)
        self.check_baud(hz / samples / divisor if divisor else 0)
        self._pins.require_mux(pin, self._wiring.uart_pin_mux, f"{self.name}'s {signal}")
        self._checked_pins.add(pin)

    def _configure(self, _value: int) -> None:
        if self._control.value & (_RE | _TE):
            raise Fault(f"{self.name}'s BAUD or FIFO is written while TE or RE is set")
        self._forget_setup()
        self._set_levels()

    def _set_levels(self, _value: int = 0) -> None:
        receiving, transmitting = self._fifo.value & _RXFE, self._fifo.value & _TXFE
        self._rx_depth = _FIFO_BYTES if receiving else 1
        self._tx_depth = _FIFO_BYTES if transmitting else 1
        self._rx_water = self._water.field(16, 2) if receiving else 0
        self._tx_water = self._water.field(0, 2) if transmitting else 0

    def _set_control(self, control: int) -> None:
        if control & ~(_RE | _TE | _RIE | _ORIE):
            raise Fault(
                f"{self.name}'s CTRL is {control:#x}: the emulator models 8N1, "
                "with the receive and overrun interrupts only"
            )
        if control & (_RE | _TE):
            self._clocks.functional_hz(self)
        self._update_line()

    def _status(self) -> int:
        timeline, room_at = self.timeline, self.room_at(self._tx_water)
        if not self.core.interrupts.active:
            timeline.wait_for(room_at)
        elif not (self._received or self._overrun):
            self.hurry()
        status = _RDRF if len(self._received) > self._rx_water else 0
        if timeline.now >= room_at:
            status |= _TDRE | _TC if timeline.now >= self.line_free_at else _TDRE
        return status | _OR if self._overrun else status

    def _acknowledge(self, flags: int) -> None:
        self._overrun &= not flags & _OR
        self._update_line()

    def _take(self) -> int:
        byte = self._received.popleft() if self._received else _RXEMPT
        self._update_line()
        return byte

    def _send(self, value: int) -> None:
        if not self._control.value & _TE:
            raise Fault(f"{self.name} is given a byte while its transmitter is off: set TE")
        if self._wiring.tx_pin not in self._checked_pins:
            self._check_setup(self._wiring.tx_pin, "TX")
        if self.timeline.now < self.room_at(self._tx_depth - 1):
            raise Fault(f"{self.name} is given a byte that it has no room for: wait for TDRE")
        self.transmit(value & 0xFF)

    def _update_line(self) -> None:
        control = self._control.value
        full = control & _RIE and len(self._received) > self._rx_water
        self.core.interrupts.set_line(self._irq, bool(full or (self._overrun and control & _ORIE)))
