"""Emulated boards: Unicorn running the very image that would be flashed, behind a serial port."""

from numpy.typing import ArrayLike

from gesturec.board import Board
from gesturec.target.emulator.chip import Chip
from gesturec.target.emulator.data_flash import DataFlash
from gesturec.target.emulator.port import EmulatedPort

__all__ = ["Chip", "DataFlash", "EmulatedPort", "open_emulated"]


def open_emulated(
    elf: bytes,
    board: Board,
    *,
    timeout: float | None = 1.0,
    scans: ArrayLike | None = None,
    data_flash: DataFlash | None = None,
    byte_by_byte: bool = False,
) -> EmulatedPort:
    """Power a board up and open its port. `scans` lie on the foil from the first scan on."""
    chip = Chip(elf, board, scans=scans, data_flash=data_flash, byte_by_byte=byte_by_byte)
    return EmulatedPort(chip, timeout)
