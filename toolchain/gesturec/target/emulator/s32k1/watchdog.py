"""The watchdog, which runs from reset. Where the chip would reset, the emulator stops."""

from functools import partial

from gesturec.target.emulator.bus import Device, Fault
from gesturec.target.emulator.core import Core
from gesturec.target.emulator.s32k1.clocks import Clocks

_UNLOCK_KEY, _REFRESH_KEY = 0xD928_C520, 0xB480_A602
_FASTEST_LPO_HZ = 139_000
_UNLOCKED_BUS_CLOCKS = 128
_UPDATE, _ENABLED, _CONFIGURED, _UNLOCKED = 1 << 5, 1 << 7, 1 << 10, 1 << 11
_PRESCALED, _WORD_KEYS, _WINDOWED = 1 << 12, 1 << 13, 1 << 15


class Watchdog(Device):
    def __init__(self, core: Core, clocks: Clocks) -> None:
        super().__init__(core.bus, "WDOG", 0x4005_2000)
        self._timeline, self._clocks = core.timeline, clocks
        self._timer = core.timeline.timer(self._expire)
        self._unlocked_until, self._configured, self._seconds = -1, False, 0.0
        self._written: set[str] = set()
        self._control = self.add(0x0, 0x2180, read=self._status, write=partial(self._set, "CS"))
        self.add(0x4, read=lambda: 0, write=self._take_key)
        self._timeout = self.add(0x8, 0x400, write=partial(self._set, "TOVAL"))
        self.add(0xC, write=partial(self._set, "WIN"))
        self._apply()

    def _status(self) -> int:
        unlocked = self._timeline.now <= self._unlocked_until
        flags = _UNLOCKED if unlocked and "CS" not in self._written else _CONFIGURED
        return self._control.value & ~(_UNLOCKED | _CONFIGURED) | flags

    def _take_key(self, key: int) -> None:
        if not self._control.value & _WORD_KEYS:
            raise Fault("watchdog reset: a 32-bit key was written with CMD32EN cleared")
        if key == _REFRESH_KEY:
            self._refresh()
        elif key != _UNLOCK_KEY:
            raise Fault(f"watchdog reset: {key:#x} is neither its refresh nor its unlock key")
        elif self._configured and not self._control.value & _UPDATE:
            raise Fault("watchdog reset: it was unlocked after being configured without UPDATE")
        else:
            self._unlocked_until = self._timeline.after(_UNLOCKED_BUS_CLOCKS / self._clocks.bus_hz)
            self._written.clear()

    def _set(self, register: str, _value: int) -> None:
        if self._timeline.now > self._unlocked_until or register in self._written:
            raise Fault(
                f"the watchdog's {register} is written while locked: "
                f"write it once, within {_UNLOCKED_BUS_CLOCKS} bus clocks of the unlock"
            )
        self._written.add(register)
        self._configured |= register == "CS"
        self._apply()

    def _apply(self) -> None:
        control = self._control.value
        if control & _ENABLED and (self._control.field(8, 2) != 1 or control & _WINDOWED):
            raise Fault("the emulator models the watchdog only on the LPO and without a window")
        ticks = self._timeout.field(0, 16) * (256 if control & _PRESCALED else 1)
        self._seconds = ticks / _FASTEST_LPO_HZ
        self._refresh()

    def _refresh(self) -> None:
        if self._control.value & _ENABLED:
            self._timer.start(self._seconds)
        else:
            self._timer.stop()

    def _expire(self) -> None:
        raise Fault(f"watchdog timeout: it was not refreshed for {self._seconds * 1e3:.4g} ms")
