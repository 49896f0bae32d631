"""The chips that gesturec knows by itself. Images and linker scripts are checked against these."""

from dataclasses import dataclass

from gesturec.board import Board

BANK_BOUNDARY = 0x2000_0000


@dataclass(frozen=True)
class Part:
    name: str
    armv7: bool
    priority_bits: int
    flash_bytes: int
    data_flash_bytes: int
    ram: range
    ecc_ram: range

    def describe_ram(self) -> str:
        span = f"{self.ram.start:#x} to {self.ram.stop - 1:#x}"
        return f"the {self.name}'s {len(self.ram) // 1024} KB of RAM ({span})"


_RAM_142, _RAM_144 = range(0x1FFF_C000, 0x2000_3000), range(0x1FFF_8000, 0x2000_7000)
_RAM_118 = range(0x1FFF_FC00, 0x2000_5800)
_PARTS = (
    Part("S32K142", True, 4, 256 * 1024, 64 * 1024, _RAM_142, _RAM_142),
    Part("S32K144", True, 4, 512 * 1024, 64 * 1024, _RAM_144, _RAM_144),
    Part("S32K118", False, 2, 256 * 1024, 32 * 1024, _RAM_118, _RAM_118[1024:]),
    Part("MPS2-AN386", True, 3, 4 * 2**20, 0, range(0x2000_0000, 0x2040_0000), range(0)),
)
PARTS = {part.name: part for part in _PARTS}


def find_part(board: Board) -> Part | None:
    return PARTS.get((board.chip or "").upper())
