"""The flash controller, and the cache and prefetch buffer between it and the core."""

from gesturec.target.emulator.bus import Device, Fault
from gesturec.target.emulator.core import Core
from gesturec.target.emulator.data_flash import PHRASE_BYTES, SECTOR_BYTES, DataFlash

FLEXNVM_START = 0x1000_0000

_FLEXNVM_COMMAND_START = 0x80_0000
_MGSTAT0, _ACCERR, _ERRORS, _CCIF = 0x01, 0x20, 0x70, 0x80
_DFDIF = 0x02
_PROGRAM_PHRASE, _ERASE_SECTOR = 0x07, 0x09
_SLOWEST_SECONDS = {_PROGRAM_PHRASE: 225e-6, _ERASE_SECTOR: 130e-3}
_LINE_BYTES = 16
_CACHE_ON, _INVALIDATE_BOTH_WAYS = 0x1, 0x8500_0000


class Ftfc(Device):
    """Commands take the data sheet's longest time."""

    def __init__(self, core: Core, cells: DataFlash) -> None:
        super().__init__(core.bus, "FTFC", 0x4002_0000)
        self._core, self._timeline, self._cells = core, core.timeline, cells
        self._flags = self._done_at = self._ecc_flags = 0
        self._cached: set[int] = set()
        self._stale: set[int] = set()
        self._cache_on = False
        self.add(0x00, read=self._status, write=self._write_status, width=1)
        self._command = [self.add(at, write=self._require_idle, width=1) for at in range(4, 16)]
        self.add(0x2E, read=lambda: self._ecc_flags, write=self._clear_ecc_flags, width=1)
        self._prefetch = Device(core.bus, "MSCM", 0x4000_1000).add(0x404)
        Device(core.bus, "SIM", 0x4004_8000).add(0x4C, read=lambda: 0xF << 12)
        if core.part.armv7:
            cache = Device(core.bus, "LMEM", 0xE008_2000)
            cache.add(0, read=lambda: int(self._cache_on), write=self._control_cache)

    def read_cells(self, offset: int, size: int) -> int:
        if self._timeline.now < self._done_at:
            raise Fault("data flash is read while a command runs on it: wait for CCIF")
        line = offset // _LINE_BYTES
        if line in self._stale:
            raise Fault(
                f"the read of {FLEXNVM_START + offset:#x} may come stale from the code cache: "
                "invalidate it after a flash command"
            )
        if offset - offset % PHRASE_BYTES in self._cells.unreadable:
            self._ecc_flags = _DFDIF
            self._core.bus_fault()
        if self._cache_on:
            self._cached.add(line)
        return int.from_bytes(self._cells.content[offset : offset + size], "little")

    def _control_cache(self, control: int) -> None:
        if control & _INVALIDATE_BOTH_WAYS == _INVALIDATE_BOTH_WAYS:
            self._cached.clear()
            self._stale.clear()
        self._cache_on = bool(control & _CACHE_ON)

    def _clear_ecc_flags(self, flags: int) -> None:
        self._ecc_flags &= ~flags

    def _require_idle(self, _value: int = 0) -> None:
        if self._timeline.now < self._done_at:
            raise Fault("the FTFC is given a command while one runs: wait for CCIF")

    def _status(self) -> int:
        return self._flags | _CCIF * self._timeline.wait_for(self._done_at)

    def _write_status(self, value: int) -> None:
        self._flags &= ~(value & _ERRORS)
        if value & _CCIF and not self._flags & _ERRORS:
            self._require_idle()
            self._flags = self._launch()

    def _launch(self) -> int:
        words = bytes(register.value for register in self._command)
        command, address = words[3], int.from_bytes(words[:3], "little")
        if command not in _SLOWEST_SECONDS:
            raise Fault(f"FTFC command {command:#04x}: only 0x07 and 0x09 are safe and modelled")
        if address < _FLEXNVM_COMMAND_START:
            raise Fault(
                f"an FTFC command on program flash at {address:#x}, which holds the running code "
                f"and the configuration field: data flash starts at {_FLEXNVM_COMMAND_START:#x}"
            )
        offset = address - _FLEXNVM_COMMAND_START
        if offset % PHRASE_BYTES or offset >= self._core.part.data_flash_bytes:
            return _ACCERR
        if self._prefetch.field(4, 2) != 3:
            raise Fault("data flash is changed with its prefetch on: set OCM1 in OCMDR1 to 3")
        self._done_at = self._timeline.after(_SLOWEST_SECONDS[command])
        if command == _PROGRAM_PHRASE:
            self._stale |= self._cached & {offset // _LINE_BYTES}
            return 0 if self._cells.program(offset, words[4:]) else _MGSTAT0
        start = offset - offset % SECTOR_BYTES
        lines = range(start // _LINE_BYTES, (start + SECTOR_BYTES) // _LINE_BYTES)
        self._stale |= self._cached.intersection(lines)
        self._cells.erase(start)
        return 0
