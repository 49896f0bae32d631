"""The cells of FlexNVM: programmed once between erases, and left in any state by a power cut."""

import random

from gesturec.target.emulator.bus import Fault
from gesturec.target.emulator.system_control import Reset

PHRASE_BYTES = 8
SECTOR_BYTES = 2048

_BLANK = b"\xff" * PHRASE_BYTES
_TORN_STATES = ("untouched", "finished", "weak", "scrambled", "unreadable")


class DataFlash:
    """Hand the same object to another emulator to keep what the firmware stored.

    Phrases go by their offset. Reading one in `unreadable` faults; programming one in `weak`,
    which reads as blank, makes it unreadable. `seed` decides what power cuts leave.
    """

    def __init__(self, size: int = 65_536, seed: int = 0) -> None:
        self.content = bytearray(b"\xff" * size)
        self.unreadable: set[int] = set()
        self.weak: set[int] = set()
        self.operations = 0
        self.erase_counts = [0] * (size // SECTOR_BYTES)
        self._programmed: set[int] = set()
        self._cut_at: int | None = None
        self._random = random.Random(seed)

    def cut_power_at(self, operation: int | None) -> None:
        """Lose power in the middle of a coming program or erase, counted from 1."""
        self._cut_at = None if operation is None else self.operations + operation

    def program(self, offset: int, phrase: bytes) -> bool:
        """False if the phrase does not verify."""
        if offset in self._programmed:
            raise Fault(
                f"the data flash phrase at offset {offset:#x} is programmed a second time, "
                "which spoils its ECC: erase its sector first"
            )
        if self._loses_power():
            self._tear(offset, phrase, self._random.choice(_TORN_STATES))
            raise Reset(power_lost=True)
        if offset in self.weak or offset in self.unreadable:
            self.unreadable.add(offset)
            return False
        self.content[offset : offset + PHRASE_BYTES] = phrase
        self._programmed.add(offset)
        return True

    def erase(self, offset: int) -> None:
        phrases = range(offset, offset + SECTOR_BYTES, PHRASE_BYTES)
        self.erase_counts[offset // SECTOR_BYTES] += 1
        if self._loses_power():
            states = self._random.sample(_TORN_STATES, self._random.choice((1, 1, 2, 5)))
            for phrase in phrases:
                self._tear(phrase, _BLANK, self._random.choice(states))
            raise Reset(power_lost=True)
        self.content[offset : offset + SECTOR_BYTES] = b"\xff" * SECTOR_BYTES
        for marks in (self._programmed, self.weak, self.unreadable):
            marks.difference_update(phrases)

    def _loses_power(self) -> bool:
        self.operations += 1
        return self.operations == self._cut_at

    def _tear(self, offset: int, wanted: bytes, state: str) -> None:
        """Leave a phrase somewhere on its way to `wanted`."""
        if state == "untouched":
            return
        cells = slice(offset, offset + PHRASE_BYTES)
        old, new = int.from_bytes(self.content[cells]), int.from_bytes(wanted)
        half_way = (old ^ (old ^ new) & self._random.getrandbits(64)).to_bytes(PHRASE_BYTES)
        self.content[cells] = {"finished": wanted, "weak": _BLANK}.get(state, half_way)
        self._programmed.discard(offset)
        if state == "unreadable":
            self.unreadable.add(offset)
        elif state != "finished" or wanted != _BLANK:
            self.weak.add(offset)
