"""Writing a checked image to a board, through its OpenSDA drive or a debug probe's program."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, get_args

import psutil

from gesturec.board import Board, Programming
from gesturec.errors import InputError, MissingTool
from gesturec.target.image import Image, check_image

Route = Literal["opensda", "jlink", "probe-rs", "pyocd"]

TIMEOUT_SECONDS = 180

_HEX_FILE, _SREC_FILE, _JLINK_FILE = "firmware.hex", "firmware.srec", "flash.jlink"
_JLINK_SCRIPT = f"r\nh\nloadfile {_HEX_FILE}\nr\ng\nqc\n"

# J-Link Commander may report a failure and still exit with 0.
_FAILURE = re.compile(r"\bFAILED\b|\*\*\*+ Error|^ERROR\b|Cannot connect", re.MULTILINE)
_SHOWN_CHARACTERS = 1500


@dataclass(frozen=True)
class _Program:
    title: str
    executables: tuple[str, ...]
    probe_option: str
    runs: tuple[str, ...]


_PROGRAMS: dict[Route, _Program] = {
    "jlink": _Program(
        "Segger's J-Link software",
        ("JLinkExe", "JLink.exe"),
        "-USB",
        (f"-device {{}} -if SWD -speed 4000 -NoGui 1 -ExitOnError 1 -CommandFile {_JLINK_FILE}",),
    ),
    "probe-rs": _Program(
        "probe-rs 0.26 or later",
        ("probe-rs",),
        "--probe",
        (f"download --chip {{}} --binary-format hex --verify {_HEX_FILE}", "reset --chip {}"),
    ),
    "pyocd": _Program(
        "pyOCD and the part's CMSIS pack",
        ("pyocd",),
        "--uid",
        (f"load --target {{}} --no-wait --erase sector {_HEX_FILE}",),
    ),
}


def program_board(
    image: Image, board: Board, route: Route | None, drive: Path | None, probe: str | None
) -> tuple[Route, str]:
    """Check the image, then write it. Returns the route, and the drive or program it used."""
    check_image(image, board)
    route = _choose_route(board, route, drive, probe)
    if route == "opensda":
        return route, str(_copy_to_drive(image, drive or _only_drive(board)))
    return route, _run_program(image, board, route, probe)


def _part_name(board: Board, route: Route) -> str | None:
    setting = "opensda_drive" if route == "opensda" else route.replace("-", "_")
    name: str | None = getattr(board.programming or Programming(), setting)
    return name


def _choose_route(
    board: Board, route: Route | None, drive: Path | None, probe: str | None
) -> Route:
    if route not in (None, *get_args(Route)):
        raise InputError(f"there is no route {route!r}: choose {', '.join(get_args(Route))}")
    route = route or ("opensda" if drive else None)
    if (drive and route != "opensda") or (probe and route == "opensda"):
        raise InputError("--drive is for the OpenSDA route and --probe for the others: give one")
    if probe and not re.fullmatch(r"\w[\w:.-]*", probe):
        raise InputError(f"--probe {probe!r} is not a probe's serial number or VID:PID:SERIAL")
    offered: list[Route] = [option for option in get_args(Route) if _part_name(board, option)]
    if not offered or route not in (None, *offered):
        raise InputError(
            f"{board.name} cannot be flashed through {route or 'any route'}: "
            f"name its part under [programming] in {board.folder / 'board.toml'}"
            + (f", or use {' or '.join(offered)}" if offered else "")
        )
    if route:
        return route
    for option in offered:
        if (not probe and _drives(board)) if option == "opensda" else _find_program(option):
            return option
    programs = [_PROGRAMS[option].title for option in offered if option != "opensda"]
    raise MissingTool(
        f"found no way to flash {board.name}: plug it in and give its OpenSDA drive with --drive"
        + "".join(f", or install {title}" for title in programs)
    )


def _drives(board: Board) -> list[Path]:
    wanted = str(_part_name(board, "opensda")).lower()
    mounted = {Path(partition.mountpoint) for partition in psutil.disk_partitions()}
    return sorted(path for path in mounted if wanted in path.name.lower())


def _only_drive(board: Board) -> Path:
    drives = _drives(board)
    if not drives:
        raise MissingTool(f"found no OpenSDA drive of {board.name}: plug it in, or give --drive")
    if len(drives) > 1:
        raise InputError(f"choose a board with --drive: {', '.join(map(str, drives))}")
    return drives[0]


def _copy_to_drive(image: Image, drive: Path) -> Path:
    """The drive programs what streams past, so the file is written in place, under its name."""
    path = drive / _SREC_FILE
    try:
        with path.open("wb") as file:
            file.write(image.encode(".srec"))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise MissingTool(
            f"cannot write {path}: {error.strerror}. Plug the board in, and flash it again"
        ) from error
    return path


def _find_program(route: Route) -> str | None:
    found = filter(None, map(shutil.which, _PROGRAMS[route].executables))
    # Java has a jlink.exe too.
    return next((path for path in found if not Path(path).with_name("java.exe").exists()), None)


def _run_program(image: Image, board: Board, route: Route, probe: str | None) -> str:
    program, executable = _PROGRAMS[route], _find_program(route)
    if executable is None:
        raise MissingTool(f"{program.executables[0]} is not on the PATH: install {program.title}")
    selection = [program.probe_option, probe] if probe else []
    with TemporaryDirectory() as folder:
        Path(folder, _HEX_FILE).write_bytes(image.encode(".hex"))
        Path(folder, _JLINK_FILE).write_text(_JLINK_SCRIPT)
        for run in program.runs:
            arguments = run.format(_part_name(board, route)).split()
            _run([str(Path(executable).absolute()), *arguments, *selection], folder)
    return executable


def _run(command: list[str], folder: str) -> None:
    name, advice = Path(command[0]).name, "check the probe, its cable and the board's power"
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise MissingTool(f"{name} did not finish in {TIMEOUT_SECONDS} s: {advice}") from error
    if done.returncode or _FAILURE.search(done.stdout):
        said = done.stdout.strip()[-_SHOWN_CHARACTERS:]
        raise MissingTool(f"{name} could not flash the board: {advice}. It said:\n{said}")
