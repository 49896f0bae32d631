"""Build the full firmware for a board."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from gesturec.deployment import Deployment, DeploymentOptions
from gesturec.files import PathLike, write_files
from gesturec.model import ModelSource, load
from gesturec.target.firmware import build_firmware


@dataclass(frozen=True)
class Built:
    """The sizes are of the whole firmware with its model; `ram_bytes` leaves out the stack."""

    files: list[Path]
    board: str
    flash_bytes: int
    ram_bytes: int


def build(model: ModelSource, output: PathLike, **options: Unpack[DeploymentOptions]) -> Built:
    """Write firmware.elf, .bin, .hex and .srec into the folder `output`."""
    deployment = Deployment.of(**options)
    firmware = build_firmware(load(model), deployment)
    files = write_files(output, firmware.files)
    return Built(files, deployment.board.name, firmware.flash_bytes, firmware.ram_bytes)
