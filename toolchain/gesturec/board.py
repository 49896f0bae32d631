"""A board, as its folder's `board.toml` describes it."""

import re
import tomllib
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from difflib import get_close_matches
from importlib import resources
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

from gesturec.errors import InputError
from gesturec.files import PathLike

DEFAULT_BOARD = "s32k142"
BUILT_IN = Path(str(resources.files("gesturec.boards")))
DRIVERS = BUILT_IN / "drivers"

Core = Literal["cortex-m4f", "cortex-m4", "cortex-m0plus"]

_SETTINGS_FILE = "board.toml"
_MAX_SETTINGS_BYTES = 65_536
_PINS_A_PORT = 18
DEBUG_PINS = ("PTA4", "PTA5", "PTC4", "PTC5")


def _between(low: int, high: int, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"range": (low, high)})


def _matching(pattern: str, example: str, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"pattern": pattern, "example": example})


def _pin() -> Any:
    return _matching(r"PT[A-E](\d|1[0-7])", "PTC6")


def _device(example: str) -> Any:
    return _matching(r"\w[\w.+-]*", example, None)


@dataclass(frozen=True)
class FlashTiming:
    """`read_cycles` is the core clock over the flash clock; one read brings `read_bytes`."""

    read_cycles: int = _between(1, 64)
    read_bytes: int = _between(1, 256)
    cache_bytes: int = _between(0, 2**20)
    cache_ways: int = _between(1, 64)
    cache_line_bytes: int = _between(4, 256)

    def miss_cycles(self, sequential: bool) -> int:
        """The stall for one line. A sequential line's first read was prefetched; any other line
        pays the slowest crossing into the flash clock. The core waits for the whole line."""
        reads = max(1, self.cache_line_bytes // self.read_bytes)
        first = 1 if sequential else 2 * self.read_cycles - 1
        return first + (reads - 1) * self.read_cycles - 1


@dataclass(frozen=True)
class Wiring:
    """What is soldered to an S32K1. The multiplexer's select lines run up from `select_pin`."""

    uart: int = _between(0, 1)
    rx_pin: str = _pin()
    tx_pin: str = _pin()
    uart_pin_mux: int = _between(2, 7)
    adc_channel: int = _between(0, 15)
    select_pin: str = _pin()
    select_lines: int = _between(1, 8)
    crystal_hz: int = _between(0, 40_000_000, 0)

    def select_pins(self) -> list[str]:
        port, first = self.select_pin[:3], int(self.select_pin[3:])
        return [f"{port}{first + line}" for line in range(self.select_lines)]


@dataclass(frozen=True)
class Programming:
    """The part's name in each programmer, and a text that its OpenSDA drive's name contains."""

    opensda_drive: str | None = _device("S32K142")
    jlink: str | None = _device("S32K142")
    probe_rs: str | None = _device("S32K142HAxxxLLx")
    pyocd: str | None = _device("s32k142")


@dataclass(frozen=True)
class Board:
    """`chip` selects the emulator and the image checks; `drivers` are folders of shared C."""

    name: str
    folder: Path
    title: str
    core: Core
    clock_hz: int = _between(1_000_000, 1_000_000_000)
    model_flash_bytes: int = _between(1, 2**28)
    model_ram_bytes: int = _between(1, 2**28)
    flash_timing: FlashTiming | None = None
    chip: str | None = _device("S32K142")
    baud: int = _between(9600, 4_000_000, 115_200)
    drivers: tuple[str, ...] = ()
    wiring: Wiring | None = None
    programming: Programming | None = None


def pin_index(pin: str) -> int:
    """32 times the port (A is 0) plus the number, as the S32K1 driver counts pins."""
    return 32 * "ABCDE".index(pin[2]) + int(pin[3:])


def built_in_boards() -> list[str]:
    return sorted(path.parent.name for path in BUILT_IN.glob(f"*/{_SETTINGS_FILE}"))


def load_board(board: Board | PathLike = DEFAULT_BOARD) -> Board:
    """A built-in board by its name, or any board by its folder."""
    if isinstance(board, Board):
        return board
    path = _settings_path(board)
    try:
        if path.stat().st_size > _MAX_SETTINGS_BYTES:
            raise ValueError(f"it is over {_MAX_SETTINGS_BYTES:,} bytes")
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        loaded: Board = _build(Board, settings, "", name=path.parent.name, folder=path.parent)
        _check_drivers(loaded.drivers)
        if loaded.wiring:
            _check_pins(loaded.wiring)
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except (OSError, ValueError, RecursionError) as error:
        example = BUILT_IN / DEFAULT_BOARD / _SETTINGS_FILE
        raise InputError(f"{path}: {error}. {example} is a working example") from error
    return loaded


def _settings_path(board: PathLike) -> Path:
    names = built_in_boards()
    if isinstance(board, str) and board.lower() in names:
        return BUILT_IN / board.lower() / _SETTINGS_FILE
    given = Path(board).resolve()
    path = given if given.name == _SETTINGS_FILE else given / _SETTINGS_FILE
    if not path.is_file():
        raise InputError(
            f"there is no board {board}: choose {', '.join(names)}, "
            f"or a folder that holds a {_SETTINGS_FILE}"
        )
    return path


def _build(kind: Any, table: dict[str, Any], prefix: str, **given: Any) -> Any:
    known = {setting.name: setting for setting in fields(kind) if setting.name not in given}
    for key in sorted(table.keys() - known.keys()):
        close = get_close_matches(key.lower(), known, 1)
        advice = f"is it {close[0]}?" if close else f"there are {', '.join(known)}"
        raise ValueError(f"there is no setting {prefix}{key} ({advice})")
    for name, setting in known.items():
        if name in table:
            given[name] = _value(setting.type, setting.metadata, table[name], prefix + name)
        elif setting.default is MISSING:
            raise ValueError(f"{prefix}{name} is missing")
    return kind(**given)


def _value(kind: Any, rule: Any, value: Any, name: str) -> Any:
    if isinstance(kind, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    if is_dataclass(kind):
        if isinstance(value, dict):
            return _build(kind, value, f"{name}.")
        wanted = f"a table, [{name}]"
    elif get_origin(kind) is tuple:
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return tuple(value)
        wanted = "a list of names"
    elif get_origin(kind) is Literal:
        if value in get_args(kind):
            return value
        wanted = f"one of {', '.join(get_args(kind))}"
    elif kind is int:
        low, high = rule["range"]
        if type(value) is int and low <= value <= high:
            return value
        wanted = f"a whole number from {low:_} to {high:_}"
    else:
        if isinstance(value, str) and re.fullmatch(rule.get("pattern", ".+"), value, re.ASCII):
            return value
        wanted = f'text such as "{rule.get("example", "My board")}"'
    raise ValueError(f"{name} is {value!r}, and must be {wanted}")


def _check_drivers(drivers: tuple[str, ...]) -> None:
    known = sorted(folder.name for folder in DRIVERS.iterdir())
    for driver in drivers:
        if driver not in known:
            raise ValueError(f"there is no driver {driver!r}, only {' and '.join(known)}")
    if drivers and "cortex-m" not in drivers:
        raise ValueError("drivers must list cortex-m, on which the others build")


def _check_pins(wiring: Wiring) -> None:
    pins = [wiring.rx_pin, wiring.tx_pin, *wiring.select_pins()]
    for pin in pins:
        if int(pin[3:]) >= _PINS_A_PORT:
            raise ValueError(f"the select lines run past the end of the port, to {pin}")
        if pin in DEBUG_PINS:
            raise ValueError(f"{pin} is a debug or reset pin, which a programmer needs")
        if pins.count(pin) > 1:
            raise ValueError(f"{pin} is wired twice")
