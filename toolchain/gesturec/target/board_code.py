"""Linking a program with a board's start-up code and drivers."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from importlib import resources
from pathlib import Path

from gesturec.board import DRIVERS, Board, pin_index
from gesturec.codegen import Program
from gesturec.deployment import Compiler
from gesturec.errors import CheckFailed, InputError
from gesturec.target.compilers import find_compiler

FIRMWARE = Path(str(resources.files("gesturec.firmware")))

_ENTRY = "reset_handler"
_INTERFACE = ("board.h", "store/flash.h")
_SUFFIXES = (".c", ".h", ".S", ".ld")
_MAX_NAME_LENGTH = 32


def read_sources(folder: Path, prefix: str = "") -> dict[str, str]:
    """The C, assembly and linker scripts in a folder, by name."""
    paths = (path for path in sorted(folder.iterdir()) if not path.name.startswith("."))
    return {
        prefix + path.name: path.read_text(encoding="utf-8-sig", errors="replace")
        for path in paths
        if path.suffix in _SUFFIXES and path.is_file()
    }


def board_sources(board: Board) -> dict[str, str]:
    """The files of the board's drivers, and its own, which replace those of the same name."""
    sources = {name: (FIRMWARE / name).read_text(encoding="utf-8") for name in _INTERFACE}
    for folder in (*(DRIVERS / driver for driver in board.drivers), board.folder):
        sources |= read_sources(folder, "board/")
    return sources


def board_defines(board: Board) -> list[str]:
    """The settings of board.toml as the macros that the drivers read."""
    name = re.sub(r"[^A-Za-z0-9._-]", "_", board.name)[:_MAX_NAME_LENGTH]
    macros: dict[str, object] = {
        "NAME": f'"{name}"',
        "CLOCK_HZ": f"{board.clock_hz}u",
        "BAUD": f"{board.baud}u",
    }
    if board.chip:
        macros["CHIP_" + re.sub(r"\W", "_", board.chip.upper())] = 1
    for setting, value in (asdict(board.wiring) if board.wiring else {}).items():
        macros[setting.upper()] = pin_index(value) if setting.endswith("_pin") else value
    return [f"BOARD_{macro}={value}" for macro, value in macros.items()]


def link_on_board(
    files: Mapping[str, str],
    board: Board,
    cc: Compiler | None = None,
    program: Program | None = None,
) -> bytes:
    """The ELF of `files`, which define `main` and may replace the board's, and of a model's C."""
    sources = board_sources(board) | dict(files)
    if "board/memory.ld" not in sources:
        raise InputError(f"{board.folder} has no memory.ld: copy a built-in board's and edit it")
    if _ENTRY not in "".join(sources.values()):
        raise InputError(
            f'{board.folder} has no start-up code: define {_ENTRY}, or put "cortex-m" among the '
            "drivers of its board.toml"
        )

    def link(variable_bank: str) -> bytes:
        return find_compiler(cc).link(
            sources | (program.files if program else {}),
            board.core,
            linker_script(sources, program, variable_bank),
            _ENTRY,
            compact={*sources, "foil.c"},
            library_sources=program.library_sources if program else (),
            include_dirs=program.include_dirs if program else (),
            defines=[*(program.defines if program else ()), *board_defines(board)],
        )

    try:
        return link("DATA_BANK")
    except CheckFailed as error:
        if _full_region(error) == "DATA_BANK":
            with suppress(CheckFailed):
                return link("WORK_BANK")
        raise _explained(error, board) from error


def linker_script(
    sources: Mapping[str, str], program: Program | None = None, variable_bank: str = "DATA_BANK"
) -> str:
    memory, sections = sources["board/memory.ld"], sources.get("board/sections.ld", "")
    model_stack = program.estimate.ram_bytes - program.work_bytes if program else 0
    alias = f'REGION_ALIAS("VARIABLE_BANK", {variable_bank});' if "_BANK" in memory else ""
    return "\n".join((memory, f"MODEL_STACK_SIZE = {model_stack};", alias, sections))


def _full_region(error: CheckFailed) -> str | None:
    found = re.search(r"region [`']?(FLASH|WORK_BANK|DATA_BANK)(?:'| overflowed)", str(error))
    return found[1] if found else None


def _explained(error: CheckFailed, board: Board) -> Exception:
    if refusal := re.search(r'error: (?:#error )?"(.*board\.toml.*)"', str(error)):
        return InputError(f"{board.folder}: {refusal[1]}")
    if region := _full_region(error):
        memory = "flash" if region == "FLASH" else f"RAM ({region} of memory.ld)"
        return CheckFailed(
            f"the firmware and the model do not fit the {memory} of {board.name}: "
            "use a larger board, or a smaller model with --max-flash or --max-ram"
        )
    return CheckFailed(f"{error}\n(files under board/ come from {board.folder} and its drivers)")
