"""The clock generator (SCG) and the peripherals' gates (PCC), with the data sheet's limits."""

from collections.abc import Callable
from functools import partial

from gesturec.target.emulator.bus import Device, Fault
from gesturec.target.emulator.core import Core
from gesturec.target.emulator.timeline import NEVER

FIRC_HZ = 48_000_000

_SOSC, _SIRC, _FIRC, _SPLL = 1, 2, 3, 6
_NAMES = {_SOSC: "SOSC", _SIRC: "SIRC", _FIRC: "FIRC", _SPLL: "SPLL"}
_START_SECONDS = {_SOSC: 1.5e-3, _SIRC: 1e-5, _FIRC: 1e-5, _SPLL: 3e-4}
_VALID = 1 << 24
_GATE = 1 << 30


def require_megahertz(clock: str, hz: float, low: float, high: float) -> None:
    if not low <= round(hz / 1e6, 2) <= high:
        allowed = f"{low:g} to {high:g}" if low else f"at most {high:g}"
        raise Fault(f"illegal clock: {clock} would run at {hz / 1e6:.4g} MHz, not {allowed}")


class Clocks(Device):
    """`watchers` are told of every change to a clock or a pin."""

    def __init__(self, core: Core, crystal_hz: int) -> None:
        super().__init__(core.bus, "SCG", 0x4006_4000)
        self.bus_hz: float = FIRC_HZ
        self.watchers: list[Callable[[], None]] = []
        self._timeline, self._crystal_hz, self._has_pll = core.timeline, crystal_hz, core.part.armv7
        self._valid_at = {_SOSC: NEVER, _SIRC: 0, _FIRC: 0, _SPLL: NEVER}
        self._enabled = {_SIRC, _FIRC}
        self._sources: dict[Device, int] = {}
        self._gates = Device(core.bus, "PCC", 0x4006_5000)
        self._run = self.add(0x14, 0x0300_0001, write=self._switch)
        self.add(0x10, read=lambda: self._run.value)
        self._dividers, self._settings = {}, {}
        for source in (_SOSC, _SIRC, _FIRC, _SPLL) if self._has_pll else (_SOSC, _SIRC, _FIRC):
            at = source << 8
            self.add(at, read=partial(self._status, source), write=partial(self._enable, source))
            self._dividers[source] = self.add(at + 4, write=self.changed)
            self._settings[source] = self.add(at + 8, write=partial(self._configure, source))

    def add_gate(self, device: Device, offset: int) -> None:
        device.gate_open, self._sources[device] = False, 0
        self._gates.add(offset, 0x8000_0000, write=partial(self._set_gate, device))

    def functional_hz(self, device: Device) -> float:
        source = self._sources[device]
        if source not in self._dividers:
            raise Fault(f"{device.name} is unclocked: choose a source with PCS in its PCC register")
        name, divider = _NAMES[source], self._dividers[source].field(8, 3)
        if not divider or not self._is_valid(source):
            off = f"{name}DIV2" if self._is_valid(source) else name
            raise Fault(f"{device.name} is unclocked: its source {off} is off")
        hz = self._hz(source) / 2 ** (divider - 1)
        require_megahertz(f"{name}DIV2", hz, 0, 40 if source == _SPLL else 48)
        return hz

    def changed(self, _value: int = 0) -> None:
        for watcher in self.watchers:
            watcher()

    def _set_gate(self, device: Device, control: int) -> None:
        source = control >> 24 & 7
        if device.gate_open and control & _GATE and source != self._sources[device]:
            raise Fault(f"{device.name}'s clock source is changed with its gate open: clear CGC")
        device.gate_open, self._sources[device] = bool(control & _GATE), source
        self.changed()

    def _hz(self, source: int) -> float:
        if source == _SPLL:
            return self._reference_hz() * (self._settings[_SPLL].field(16, 5) + 16) / 2
        return {_SOSC: self._crystal_hz, _SIRC: 8_000_000, _FIRC: FIRC_HZ}[source]

    def _reference_hz(self) -> float:
        return self._crystal_hz / (self._settings[_SPLL].field(8, 3) + 1)

    def _is_valid(self, source: int) -> bool:
        return self._timeline.now >= self._valid_at.get(source, NEVER)

    def _status(self, source: int) -> int:
        if self._valid_at[source] != NEVER:
            self._timeline.wait_for(self._valid_at[source])
        return (source in self._enabled) | _VALID * self._is_valid(source)

    def _configure(self, source: int, _value: int) -> None:
        if source in self._enabled:
            raise Fault(f"illegal clock: {_NAMES[source]}CFG is written while that source is on")

    def _enable(self, source: int, control: int) -> None:
        if not control & 1:
            running = self._run.field(24, 4)
            if source == running or (source, running) == (_SOSC, _SPLL):
                raise Fault(f"illegal clock: {_NAMES[source]} is stopped while it drives the core")
            self._enabled.discard(source)
            self._valid_at[source] = NEVER
        elif source not in self._enabled:
            self._check_start(source)
            self._enabled.add(source)
            if self._hz(source):
                self._valid_at[source] = self._timeline.after(_START_SECONDS[source])
        self.changed()

    def _check_start(self, source: int) -> None:
        if source == _SOSC:
            settings = self._settings[_SOSC]
            ranges = (2, 3) if self._crystal_hz <= 8_000_000 else (3,)
            if not settings.field(2) or settings.field(4, 2) not in ranges:
                raise Fault("illegal clock: SOSCCFG must select the crystal and its range (0x34)")
        if source == _SPLL:
            if not self._is_valid(_SOSC):
                raise Fault("illegal clock: the SPLL is started before SOSC is valid")
            require_megahertz("the SPLL's reference", self._reference_hz(), 8, 16)
            require_megahertz("the SPLL's VCO", 2 * self._hz(_SPLL), 180, 320)

    def _switch(self, _control: int) -> None:
        source = self._run.field(24, 4)
        if not self._is_valid(source):
            name = _NAMES.get(source, f"source {source}")
            raise Fault(f"illegal clock: the core is switched to {name}, which is not valid yet")
        core_hz = self._hz(source) / (self._run.field(16, 4) + 1)
        self.bus_hz = core_hz / (self._run.field(4, 4) + 1)
        flash_hz = core_hz / (self._run.field(0, 4) + 1)
        require_megahertz("the core", core_hz, 0, 80 if self._has_pll else 48)
        require_megahertz("the bus", self.bus_hz, 0, 40 if source == _SPLL else 48)
        require_megahertz("the flash", flash_hz, 0, 26.67 if self._has_pll else 24)
        self._timeline.set_frequency(core_hz)
        self.changed()
