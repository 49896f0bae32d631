"""ADC0 with software triggers, and the multiplexer between it and the foil."""

from gesturec.board import Wiring, pin_index
from gesturec.target.emulator.bus import Device, Fault
from gesturec.target.emulator.core import Core
from gesturec.target.emulator.outside import Outside
from gesturec.target.emulator.s32k1.clocks import Clocks, require_megahertz
from gesturec.target.emulator.s32k1.pins import Pins

_OFF = 31
_INTERRUPT_ENABLE = 0x40
_COMPLETE = _CALIBRATE = 0x80
_BITS = (8, 12, 10, 10)
_CLOCKS_AFTER_SAMPLING = 32
_CALIBRATION_CLOCKS = 14_000


class Adc(Device):
    def __init__(
        self, core: Core, clocks: Clocks, pins: Pins, wiring: Wiring, outside: Outside
    ) -> None:
        super().__init__(core.bus, "ADC0", 0x4003_B000)
        clocks.add_gate(self, 0xEC)
        clocks.watchers.append(self._forget_setup)
        self._timeline, self._clocks, self._pins = core.timeline, clocks, pins
        self._core, self._wiring, self._outside = core, wiring, outside
        self._irq = 39 if core.part.armv7 else 28
        self._completion = core.timeline.timer(lambda: core.interrupts.set_line(self._irq, True))
        port, self._first_line = divmod(pin_index(wiring.select_pin), 32)
        self._select = pins.output_register(port)
        self._done_at: int | None = None
        self._result = self._conversion_cycles = 0
        self._calibrated = False
        self._channel = self.add(0x00, _OFF, read=self._status, write=self._convert)
        self._format = self.add(0x40, write=self._forget_setup)
        self._sampling = self.add(0x44, 0xC, write=self._forget_setup)
        self.add(0x48, read=self._take_result)
        self.add(0x90)
        self.add(0x94, write=self._calibrate)
        for offset in range(0xB4, 0xD0, 4):
            self.add(offset)

    def _forget_setup(self, _value: int = 0) -> None:
        self._conversion_cycles = 0

    def _cycles_of(self, adc_clocks: int) -> int:
        hz = self._clocks.functional_hz(self) / 2 ** self._format.field(5, 2)
        require_megahertz("ADC0", hz, 2, min(50, self._clocks.bus_hz / 1e6))
        return round(adc_clocks / hz * self._timeline.hz)

    def _calibrate(self, control: int) -> None:
        if control & _CALIBRATE:
            self._done_at = self._timeline.now + self._cycles_of(_CALIBRATION_CLOCKS)
            self._calibrated = True

    def _check_setup(self) -> None:
        clocks = self._sampling.field(0, 8) + 1 + _CLOCKS_AFTER_SAMPLING
        self._conversion_cycles = self._cycles_of(clocks)
        if not self._calibrated:
            raise Fault("ADC0 converts without having been calibrated since reset")
        for pin in self._wiring.select_pins():
            self._pins.require_output(pin, "a select line of the multiplexer")

    def _convert(self, control: int) -> None:
        channel, wiring = control & 0x1F, self._wiring
        self._clear()
        if channel == _OFF:
            return
        if not self._conversion_cycles:
            self._check_setup()
        if channel != wiring.adc_channel:
            raise Fault(
                f"wrong pin: the foil is on ADC0 channel {wiring.adc_channel}, not {channel}"
            )
        electrode = self._select.field(self._first_line, wiring.select_lines)
        count = self._outside.foil.measure(electrode)
        self._result = count << _BITS[self._format.field(2, 2)] >> 10
        self._done_at = self._timeline.now + self._conversion_cycles
        if control & _INTERRUPT_ENABLE:
            self._completion.start_at(self._done_at)

    def _clear(self) -> None:
        self._done_at = None
        self._completion.stop()
        self._core.interrupts.set_line(self._irq, False)

    def _status(self) -> int:
        # A core that would only sleep until the next conversion's interrupt takes it at once.
        waits = not self._channel.value & _INTERRUPT_ENABLE or (
            self._core.just_woken and not self._outside.byte_by_byte
        )
        if self._done_at is not None and waits:
            self._timeline.wait_for(self._done_at)
        done = self._done_at is not None and self._timeline.now >= self._done_at
        return self._channel.value & ~_COMPLETE | _COMPLETE * done

    def _take_result(self) -> int:
        if self._done_at is not None and self._timeline.now < self._done_at:
            raise Fault("ADC0's result is read before the conversion is complete: wait for COCO")
        self._clear()
        return self._result
