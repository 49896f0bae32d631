"""Serve an emulated board as a serial port."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import Unpack

import numpy as np

from gesturec.data import DataSource, read, simulate_scans
from gesturec.deployment import Deployment, DeploymentOptions
from gesturec.errors import InputError
from gesturec.model import FoilFrontEnd, FrontEnd, ModelSource, load
from gesturec.target.emulator import Chip
from gesturec.target.emulator.outside import FULL_SCALE
from gesturec.target.emulator.server import Server
from gesturec.target.firmware import build_firmware, find_built
from gesturec.target.image import Image

# A client needs a moment to greet the board and start it recording.
_SECONDS_BEFORE_PLAYING = 1.0
_MOST_SIMULATED_GESTURES = 10_000


@dataclass(frozen=True)
class Emulation:
    """Open `url` with pyserial, or `pty` with any serial program."""

    device: str
    url: str
    pty: str | None


def emulate(
    firmware: ModelSource,
    *,
    play: DataSource | None = None,
    loop: bool = False,
    tcp_port: int = 0,
    seconds: float | None = None,
    ready: Callable[[Emulation], object] = lambda _: None,
    stop: Event | None = None,
    **options: Unpack[DeploymentOptions],
) -> Emulation:
    """Run a model's firmware, or an ELF, until `seconds` have passed, `stop` is set, or Ctrl-C.

    `ready` is called once the port is open. `play`, a foil recording or strokes, goes into the
    ADC from a second after the first client arrives.
    """
    if loop and play is None:
        raise InputError("--loop repeats a recording: give one with --play")
    deployment = Deployment.of(**options)
    elf, foil = _firmware_and_foil(firmware, deployment)
    scans = None if play is None else _scans_of(play, foil)
    if scans is not None and scans.max() > FULL_SCALE:
        raise InputError(
            f"--play reaches {scans.max()} counts, and the board's ADC ends at {FULL_SCALE}: "
            "`gesturec verify` sends scans of any size"
        )
    chip = Chip(elf, deployment.board, scans=None if scans is None else scans[:1])
    end = time.monotonic() + (math.inf if seconds is None else seconds)

    def is_over() -> bool:
        return time.monotonic() >= end or (stop is not None and stop.is_set())

    with Server(chip, tcp_port) as server:
        emulation = Emulation(f"emulated {deployment.board.name}", server.url, server.pty)
        ready(emulation)
        if scans is not None:
            server.serve(lambda: is_over() or server.had_client)
            start = time.monotonic() + _SECONDS_BEFORE_PLAYING
            server.serve(lambda: is_over() or time.monotonic() >= start)
            chip.play(scans)
            while loop and not is_over():
                server.serve(lambda: is_over() or not chip.scans_left)
                chip.play(scans)
        server.serve(is_over)
    return emulation


def _firmware_and_foil(
    source: ModelSource, deployment: Deployment
) -> tuple[bytes, FrontEnd | None]:
    built = find_built(source)
    if built is None:
        model = load(source)
        return build_firmware(model, deployment).elf, model.front_end
    if built.suffix.lower() != ".elf":
        raise InputError(f"{built} has no symbols to name a fault with: give the .elf file")
    Image.read(built)
    return built.read_bytes(), None


def _scans_of(source: DataSource, foil: FrontEnd | None) -> np.ndarray:
    """`foil` is the model's front end, or None for an ELF, which does not tell."""
    if foil is not None and not isinstance(foil, FoilFrontEnd):
        raise InputError("--play feeds the foil, and this model does not read one")
    dataset = read(source, foil=foil or FoilFrontEnd())
    if dataset.recording is not None:
        recorded = dataset.recording.foil
        if foil and (recorded.columns, recorded.rows) != (foil.columns, foil.rows):
            raise InputError(
                f"the recording is of a {recorded.columns}x{recorded.rows} foil, and the model "
                f"reads {foil.columns}x{foil.rows}: play one that was made on its foil"
            )
        return dataset.recording.scans
    if dataset.strokes is None:
        raise InputError("--play takes a foil recording or strokes, not images or sound")
    if len(dataset) > _MOST_SIMULATED_GESTURES:
        raise InputError(
            f"--play takes up to {_MOST_SIMULATED_GESTURES:,} gestures of strokes, and plays them "
            "in real time: give a part of the file"
        )
    return simulate_scans(dataset.strokes, foil or FoilFrontEnd(), 0)[0]
