"""Pin multiplexing (PORT) and outputs (GPIO)."""

from functools import partial

from gesturec.board import DEBUG_PINS, pin_index
from gesturec.target.emulator.bus import Bus, Device, Fault, Register
from gesturec.target.emulator.s32k1.clocks import Clocks

_MUX_GPIO, _MUX_DEBUG = 1, 7


class _Gpio(Device):
    def __init__(self, bus: Bus, port: int, clocks: Clocks) -> None:
        super().__init__(bus, f"PT{'ABCDE'[port]}", 0x400F_F000 + 0x40 * port)
        self.output = output = self.add(0x00)
        self.add(0x04, write=lambda bits: self._drive(output.value | bits))
        self.add(0x08, write=lambda bits: self._drive(output.value & ~bits))
        self.add(0x0C, write=lambda bits: self._drive(output.value ^ bits))
        self.add(0x10, read=lambda: output.value & self.direction.value)
        self.direction: Register = self.add(0x14, write=clocks.changed)

    def _drive(self, levels: int) -> None:
        self.output.value = levels


class Pins:
    def __init__(self, bus: Bus, clocks: Clocks) -> None:
        self._clocks = clocks
        self._controls: dict[str, Register] = {}
        self._gpio = [_Gpio(bus, port, clocks) for port in range(5)]
        for port, letter in enumerate("ABCDE"):
            device = Device(bus, f"PORT{letter}", 0x4004_9000 + 0x1000 * port)
            clocks.add_gate(device, 0x124 + 4 * port)
            for number in range(32):
                pin = f"PT{letter}{number}"
                reset = _MUX_DEBUG << 8 if pin in DEBUG_PINS else 0
                self._controls[pin] = device.add(4 * number, reset, write=partial(self._set, pin))

    def require_mux(self, pin: str, mux: int, signal: str) -> None:
        actual = self._controls[pin].field(8, 3)
        if actual != mux:
            raise Fault(f"wrong pin: {signal} is wired to {pin}, whose MUX is {actual}, not {mux}")

    def require_output(self, pin: str, signal: str) -> None:
        self.require_mux(pin, _MUX_GPIO, signal)
        port, number = divmod(pin_index(pin), 32)
        if not self._gpio[port].direction.field(number):
            raise Fault(f"wrong pin: {signal} is wired to {pin}, which PDDR leaves an input")

    def output_register(self, port: int) -> Register:
        return self._gpio[port].output

    def _set(self, pin: str, _control: int) -> None:
        if pin in DEBUG_PINS and self._controls[pin].field(8, 3) != _MUX_DEBUG:
            raise Fault(f"wrong pin: {pin} is taken from the debug port, which a programmer needs")
        self._clocks.changed()
