"""What goes into flash, in each file format, and the check that it cannot lock the part."""

import io
from dataclasses import astuple
from pathlib import Path

import bincopy
from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from gesturec.board import Board
from gesturec.errors import CheckFailed, InputError
from gesturec.target.parts import Part, find_part

SUFFIXES = (".elf", ".bin", ".hex", ".srec")
CONFIGURATION_FIELD = range(0x400, 0x410)
MAX_FILE_BYTES = 64 * 2**20

_SAFE_FIELD = bytes([0xFF] * 12 + [0xFE, 0xFF, 0xFF, 0xFF])
_PHRASE_BYTES = 8
_MAX_SPAN_BYTES = 16 * 2**20
_SREC_SUFFIXES = (".srec", ".s19", ".s28", ".s37", ".mot")


def image_format(path: Path) -> str | None:
    """The one of `SUFFIXES` that a file's name stands for."""
    suffix = path.suffix.lower()
    return ".srec" if suffix in _SREC_SUFFIXES else suffix if suffix in SUFFIXES else None


class Image:
    """The bytes of flash from `start` on. Gaps are 0xFF, as erased flash is."""

    def __init__(self, pieces: bincopy.BinFile) -> None:
        if not len(pieces):
            raise ValueError("it holds nothing for flash")
        if pieces.maximum_address - pieces.minimum_address > _MAX_SPAN_BYTES:
            raise ValueError(
                f"it spreads from {pieces.minimum_address:#x} to {pieces.maximum_address:#x}, "
                "which is not all program flash"
            )
        self.start: int = pieces.minimum_address
        content = bytes(pieces.as_binary())
        self.content = content + b"\xff" * (-len(content) % _PHRASE_BYTES)

    @classmethod
    def parse(cls, content: bytes, suffix: str) -> "Image":
        pieces = bincopy.BinFile()
        if suffix == ".elf":
            _add_elf(pieces, content)
        elif suffix == ".bin":
            pieces.add_binary(content)
        else:
            records = content.decode("utf-8-sig").upper().split()
            # Without its last record a file may have been cut off at any line.
            endings = (":00000001",) if suffix == ".hex" else ("S5", "S6", "S7", "S8", "S9")
            (pieces.add_ihex if suffix == ".hex" else pieces.add_srec)("\n".join(records))
            if records and not records[-1].startswith(endings):
                raise ValueError("it is cut off before its closing record")
        return cls(pieces)

    @classmethod
    def read(cls, path: Path) -> "Image":
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise ValueError(f"it is over {MAX_FILE_BYTES // 2**20} MiB")
            return cls.parse(path.read_bytes(), image_format(path) or ".bin")
        except (OSError, ValueError, IndexError, ELFError, bincopy.Error) as error:
            cause = str(error) or "its records overlap"
            raise InputError(f"cannot use {path}: {cause}. `gesturec build` makes one") from error

    def word(self, offset: int) -> int:
        return int.from_bytes(self.content[offset : offset + 4], "little")

    def encode(self, suffix: str) -> bytes:
        """The image as .bin, .hex or .srec."""
        if suffix == ".bin":
            return self.content
        pieces = bincopy.BinFile()
        pieces.add_binary(self.content, self.start)
        pieces.header = "gesturec"
        pieces.execution_start_address = self.word(4)
        text: str = pieces.as_ihex(16) if suffix == ".hex" else pieces.as_srec(16)
        return text.encode()


def _add_elf(pieces: bincopy.BinFile, content: bytes) -> None:
    """Add sections, not whole segments, whose padding is zeros that no flash should get."""
    file = ELFFile(io.BytesIO(content))
    if file["e_machine"] != "EM_ARM":
        raise ValueError("it was not built for an Arm core")
    for section in file.iter_sections():
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_type"] != "SHT_NOBITS":
            for segment in file.iter_segments("PT_LOAD"):
                within = section["sh_offset"] - segment["p_offset"]
                if section["sh_size"] and 0 <= within < segment["p_filesz"]:
                    pieces.add_binary(section.data(), segment["p_paddr"] + within)


def check_image(image: Image, board: Board) -> None:
    """Refuse an image that could lock the board's part, or cannot start on it."""
    part = find_part(board)
    names = [board.chip, *(astuple(board.programming) if board.programming else ())]
    if any("S32K1" in str(name).upper() for name in names):
        _check_configuration_field(image)
    if part:
        _check_fit(image, part)


def _check_configuration_field(image: Image) -> None:
    first, last = CONFIGURATION_FIELD.start - image.start, CONFIGURATION_FIELD.stop - image.start
    field = bytes(
        image.content[at] if 0 <= at < len(image.content) else 0xFF for at in range(first, last)
    )
    security, options = field[12], field[13]
    if security & 0x03 != 0x02:
        permanent = security & 0x30 == 0x20
        harm = "lock the part " + ("for good" if permanent else "until a mass erase")
    elif security & 0x30 == 0x20:
        harm = "disable mass erase, so that one bad image later locks the part for good"
    elif not options & 0x08:
        harm = "disable the reset pin, which a programmer needs"
    elif set(field[8:12] + field[14:]) != {0xFF}:
        harm = "write-protect part of the flash"
    else:
        return
    raise CheckFailed(
        f"unsafe flash configuration field: bytes 0x400 to 0x40F are {field.hex(' ')}, "
        f"which would {harm}. Link {_SAFE_FIELD.hex(' ')} there"
    )


def _check_fit(image: Image, part: Part) -> None:
    end = image.start + len(image.content)
    if image.start or end > part.flash_bytes:
        raise CheckFailed(
            f"the image covers {image.start:#x} to {end:#x}, but an {part.name} starts from 0 and "
            f"its flash ends at {part.flash_bytes:#x}: build it for this board"
        )
    stack, entry = image.word(0), image.word(4)
    if not part.ram.start < stack <= part.ram.stop:
        raise CheckFailed(
            f"the stack starts at {stack:#x}, outside {part.describe_ram()}: "
            "build the image for this board"
        )
    if entry % 2 == 0 or entry >= end:
        raise CheckFailed(
            f"the reset vector {entry:#x} is not Thumb code in the image: "
            "link the vector table at address 0"
        )
