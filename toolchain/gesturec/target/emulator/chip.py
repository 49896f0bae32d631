"""An emulated board that runs a firmware image from reset."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from gesturec.board import Board
from gesturec.errors import CheckFailed, MissingTool
from gesturec.target.emulator.bus import Fault
from gesturec.target.emulator.core import Core
from gesturec.target.emulator.data_flash import DataFlash
from gesturec.target.emulator.mps2 import Mps2
from gesturec.target.emulator.outside import Outside
from gesturec.target.emulator.s32k1 import S32k1
from gesturec.target.emulator.system_control import Reset
from gesturec.target.emulator.timeline import Timeline, Timer
from gesturec.target.emulator.uart import Uart
from gesturec.target.image import Image, check_image
from gesturec.target.interruption import interruption_held
from gesturec.target.parts import PARTS, find_part
from gesturec.target.symbols import Symbols

_BOOT_SECONDS = 0.05
_SLICE_SECONDS = 0.025


class Chip:
    """It runs only inside its methods, in modelled time. A fault raises CheckFailed, then and
    on every later run, until the chip is reset."""

    _fault: CheckFailed | None
    _slice: Timer
    _uart: Uart

    def __init__(
        self,
        elf: bytes,
        board: Board,
        *,
        scans: ArrayLike | None = None,
        data_flash: DataFlash | None = None,
        byte_by_byte: bool = False,
    ) -> None:
        part = find_part(board)
        if part is None:
            raise MissingTool(
                f"there is no emulator for {board.name}: connect the board and give --port, "
                f"or set chip in its board.toml to one of {', '.join(PARTS)}"
            )
        image = Image.parse(elf, ".elf")
        check_image(image, board)
        self.board, self.resets = board, 0
        self.data_flash = data_flash or DataFlash(part.data_flash_bytes)
        self.outside = Outside(board.baud, self.data_flash, byte_by_byte)
        self._symbols = Symbols(elf)
        self._core = Core(part, image, self._symbols.find("link_stack_limit"))
        family = S32k1 if part.name.startswith("S32K1") else Mps2
        self._peripherals = family(self._core, self.outside, board)
        if scans is not None:
            self.play(scans)
        self._restart(power_lost=True, seconds=0.0)
        self._boot()

    @property
    def seconds(self) -> float:
        """Modelled time since the first power-on."""
        return self._core.timeline.seconds

    @property
    def clock_hz(self) -> float:
        return self._core.timeline.hz

    @property
    def scans_left(self) -> int:
        return self.outside.foil.scans_left

    def is_idle(self) -> bool:
        """Asleep, with no byte on its way in."""
        core = self._core
        return core.asleep and core.interrupts.ready is None and not self.outside.to_chip

    def play(self, scans: ArrayLike) -> None:
        """Put ADC counts, a row a scan, on the foil. Each is measured once; the last stays."""
        self.outside.foil.play(scans)

    def reset(self, *, power_lost: bool = False) -> None:
        """Pull the reset pin, and run until the firmware first sleeps."""
        self.resets += 1
        self._restart(power_lost, self.seconds)
        self._boot()

    def power_cycle(self) -> None:
        self.reset(power_lost=True)

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        """Run for a time, or less once `until` holds. It is asked whenever the core goes to sleep,
        and every 25 ms while it stays awake."""
        if self._fault:
            raise self._fault
        end = self.seconds + seconds
        with interruption_held() as interrupted:
            while not interrupted and (left := end - self.seconds) * self.clock_hz >= 1:
                if self._run_slice(min(left, _SLICE_SECONDS), until):
                    break

    def _run_slice(self, seconds: float, until: Callable[[], object]) -> bool:
        core = self._core
        self._slice_over = False
        self._slice.start(seconds)
        self._uart.start_receiving()
        try:
            while not self._slice_over:
                core.step()
                if core.asleep and until():
                    return True
        except Reset as reset:
            self.resets += 1
            self._restart(reset.power_lost, self.seconds)
        except Fault as fault:
            place = f"{self._symbols.function_at(core.pc)} at {core.pc:#x}"
            self._fault = CheckFailed(f"the emulated {core.part.name} stopped in {place}: {fault}")
            raise self._fault from fault
        return bool(until())

    def _end_slice(self) -> None:
        self._slice_over = True
        self._core.stop()

    def _restart(self, power_lost: bool, seconds: float) -> None:
        timeline = Timeline(self._peripherals.reset_hz, seconds)
        self._fault = None
        self._slice = timeline.timer(self._end_slice)
        self._core.reset(timeline)
        self._uart = self._peripherals.reset()
        self.outside.foil.restart_scan()
        if power_lost:
            self._core.ram.lose_power()

    def _boot(self) -> None:
        self.run(_BOOT_SECONDS, lambda: self._core.asleep)
