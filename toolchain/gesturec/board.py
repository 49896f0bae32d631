"""A board, as its folder's `board.toml` describes it."""

import tomllib
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Literal

from gesturec.errors import InputError
from gesturec.files import PathLike

DEFAULT_BOARD = "s32k142"

Core = Literal["cortex-m4f", "cortex-m4", "cortex-m0plus"]


@dataclass(frozen=True)
class FlashTiming:
    """`read_cycles` is the core clock over the flash clock; one read brings `read_bytes`."""

    read_cycles: int
    read_bytes: int
    cache_bytes: int
    cache_ways: int
    cache_line_bytes: int


@dataclass(frozen=True)
class Board:
    name: str
    folder: Path
    title: str
    core: Core
    clock_hz: int
    model_flash_bytes: int
    model_ram_bytes: int
    flash_timing: FlashTiming | None = None


def load_board(board: Board | PathLike = DEFAULT_BOARD) -> Board:
    """A built-in board by its name, or any board by its folder."""
    if isinstance(board, Board):
        return board
    folder = Path(str(resources.files("gesturec.boards")), board)
    if not (folder / "board.toml").is_file():
        raise InputError(f"there is no board {board}")
    settings = tomllib.loads((folder / "board.toml").read_text(encoding="utf-8-sig"))
    timing = settings.pop("flash_timing", None)
    return Board(folder.name, folder, flash_timing=timing and FlashTiming(**timing), **settings)
