"""The peripherals of the S32K1 family that the firmware uses."""

from gesturec.board import Board
from gesturec.errors import InputError
from gesturec.target.emulator.bus import Fault
from gesturec.target.emulator.core import Core
from gesturec.target.emulator.outside import Outside
from gesturec.target.emulator.s32k1.adc import Adc
from gesturec.target.emulator.s32k1.clocks import FIRC_HZ, Clocks
from gesturec.target.emulator.s32k1.ftfc import FLEXNVM_START, Ftfc
from gesturec.target.emulator.s32k1.lpit import Lpit
from gesturec.target.emulator.s32k1.lpuart import Lpuart, add_unwired_lpuart
from gesturec.target.emulator.s32k1.pins import Pins
from gesturec.target.emulator.s32k1.watchdog import Watchdog
from gesturec.target.emulator.uart import Uart


class S32k1:
    reset_hz = FIRC_HZ

    def __init__(self, core: Core, outside: Outside, board: Board) -> None:
        if board.wiring is None:
            raise InputError(f"{board.folder}: board.toml needs a [wiring] table to be emulated")
        self._core, self._outside, self._wiring = core, outside, board.wiring
        core.map_device(FLEXNVM_START, core.part.data_flash_bytes, self._read, self._write)

    def reset(self) -> Uart:
        core, outside, wiring = self._core, self._outside, self._wiring
        clocks = Clocks(core, wiring.crystal_hz)
        pins = Pins(core.bus, clocks)
        Watchdog(core, clocks)
        Lpit(core, clocks)
        Adc(core, clocks, pins, wiring, outside)
        self._ftfc = Ftfc(core, outside.data_flash)
        add_unwired_lpuart(core, clocks, wiring)
        return Lpuart(core, outside, clocks, pins, wiring)

    def _read(self, address: int, size: int) -> int:
        return self._ftfc.read_cells(address - FLEXNVM_START, size)

    def _write(self, address: int, _size: int, _value: int) -> None:
        raise Fault(f"write of data flash at {address:#x}: only the FTFC can program it")
