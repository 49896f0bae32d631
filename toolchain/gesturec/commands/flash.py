"""Program a board."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from gesturec.deployment import Deployment, DeploymentOptions
from gesturec.files import PathLike
from gesturec.model import ModelSource, load
from gesturec.target.firmware import build_firmware, find_built
from gesturec.target.image import Image
from gesturec.target.programmers import Route, program_board


@dataclass(frozen=True)
class Flashed:
    """`through` is the file on the drive, or the probe's program. A drive confirms nothing."""

    board: str
    route: Route
    through: str
    flash_bytes: int
    confirmed: bool


def flash(
    firmware: ModelSource,
    *,
    via: Route | None = None,
    drive: PathLike | None = None,
    probe: str | None = None,
    **options: Unpack[DeploymentOptions],
) -> Flashed:
    """Write an image, a folder from `build`, or a model's firmware, unless it could lock the part.

    Without `via`, use the board's OpenSDA drive if it is mounted, else an installed programmer.
    """
    deployment = Deployment.of(**options)
    built = find_built(firmware)
    image = Image.read(built) if built else build_firmware(load(firmware), deployment).image
    board, drive = deployment.board, None if drive is None else Path(drive)
    route, through = program_board(image, board, via, drive, probe)
    return Flashed(board.name, route, through, len(image.content), route != "opensda")
