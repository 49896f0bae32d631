"""What is wired to the chip and outlasts its resets: the serial line, the foil and data flash."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from gesturec.errors import InputError
from gesturec.target.emulator.data_flash import DataFlash

FULL_SCALE = 1023

_RESTING_COUNT = 300


class Foil:
    """Plays scans in step with the firmware: reading an electrode again starts the next scan."""

    def __init__(self) -> None:
        self.scans_left = 0
        self._scans = np.zeros((0, 0), np.uint16)
        self._scan: list[int] | None = None
        self._measured: set[int] = set()

    def play(self, scans: ArrayLike) -> None:
        """Counts by scan and electrode, from the next scan on. The last scan then stays."""
        counts = np.asarray(scans)
        if counts.ndim != 2 or not counts.size or counts.min() < 0 or counts.max() > FULL_SCALE:
            raise InputError(f"scans must be a table of ADC counts from 0 to {FULL_SCALE}")
        self._scans, self.scans_left = counts.astype(np.uint16), len(counts)

    def measure(self, electrode: int) -> int:
        if electrode in self._measured or not self._measured:
            self._measured.clear()
            if self.scans_left:
                self._scan = self._scans[-self.scans_left].tolist()
                self.scans_left -= 1
        self._measured.add(electrode)
        if self._scan is None:
            return _RESTING_COUNT
        return self._scan[electrode] if electrode < len(self._scan) else 0

    def restart_scan(self) -> None:
        self._measured.clear()


@dataclass
class Outside:
    """With `byte_by_byte`, a sleeping core wakes for each byte and conversion, as on the chip."""

    baud: int
    data_flash: DataFlash
    byte_by_byte: bool
    to_chip: deque[int] = field(default_factory=deque)
    from_chip: bytearray = field(default_factory=bytearray)
    foil: Foil = field(default_factory=Foil)
