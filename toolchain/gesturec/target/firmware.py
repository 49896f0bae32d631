"""The full firmware: the application and a model's C on top of a board's folder."""

import io
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from gesturec.codegen import Program, generate_c
from gesturec.deployment import Deployment
from gesturec.model import Model, ModelSource
from gesturec.model.file import MODEL_FILE
from gesturec.target.board_code import FIRMWARE, link_on_board, read_sources
from gesturec.target.image import SUFFIXES, Image, check_image, image_format

NAME = "firmware"

_APPLICATION_FOLDERS = ("app", "store")


@dataclass(frozen=True)
class Firmware:
    """The sizes are of the whole image; `ram_bytes` counts variables and not the stack."""

    elf: bytes
    image: Image
    program: Program
    flash_bytes: int
    ram_bytes: int

    @property
    def files(self) -> dict[str, bytes]:
        return {
            NAME + suffix: self.elf if suffix == ".elf" else self.image.encode(suffix)
            for suffix in SUFFIXES
        }


def find_built(source: ModelSource) -> Path | None:
    """The image that a path names, or that `build` left in a folder; None for a model."""
    if isinstance(source, Model):
        return None
    path = Path(source)
    if path.is_dir() and not (path / MODEL_FILE).exists() and (path / f"{NAME}.elf").is_file():
        return path / f"{NAME}.elf"
    return path if image_format(path) else None


def build_firmware(model: Model, deployment: Deployment) -> Firmware:
    return link_firmware(generate_c(model, deployment), deployment)


def link_firmware(program: Program, deployment: Deployment) -> Firmware:
    """Raises CheckFailed rather than return an image that could lock the part."""
    application: dict[str, str] = {}
    for folder in _APPLICATION_FOLDERS:
        application |= read_sources(FIRMWARE / folder, f"{folder}/")
    elf = link_on_board(application, deployment.board, deployment.cc, program)
    image = Image.parse(elf, ".elf")
    check_image(image, deployment.board)
    sections = ELFFile(io.BytesIO(elf)).iter_sections()
    ram_bytes = sum(s["sh_size"] for s in sections if s["sh_flags"] & SH_FLAGS.SHF_WRITE)
    return Firmware(elf, image, program, len(image.content), ram_bytes)
