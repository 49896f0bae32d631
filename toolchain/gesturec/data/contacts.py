"""What each raw scan shows, bit for bit as firmware/foil.c sees it.

Baselines move only on every 32nd scan, and by what that scan alone shows. So only those scans
need a loop, and the rest are judged together.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gesturec.model import FoilFrontEnd

NONE, FINGER, PALM = range(3)
PITCH = 256  # units of position between two electrodes

_BASELINE_BITS = 4
_BASELINE_PERIOD = 32
_STILL_PERIODS = 250
_FINGER_WIDTH = 10
_REACH = 2
_BRIDGE = 6
_PERIODS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Contacts:
    """For each scan: its `kinds`, the finger's x and y in `positions`, and whether it showed
    that the baselines were wrong."""

    kinds: np.ndarray
    positions: np.ndarray
    upsets: np.ndarray


def find_contacts(scans: np.ndarray, foil: FoilFrontEnd) -> Contacts:
    count = len(scans)
    found = Contacts(
        np.zeros(count, np.int8), np.zeros((count, 2), np.int32), np.zeros(count, bool)
    )
    if count == 0:
        return found
    baselines = _Baselines(scans[0].tolist(), foil)
    for first in range(0, count, _PERIODS_AT_ONCE * _BASELINE_PERIOD):
        part = slice(first, first + _PERIODS_AT_ONCE * _BASELINE_PERIOD)
        updates = slice(first + _BASELINE_PERIOD - 1, part.stop, _BASELINE_PERIOD)
        history, upsets = [baselines.levels], []
        for scan in scans[updates].tolist():
            upsets.append(baselines.follow(scan))
            history.append(baselines.levels)
        found.upsets[updates] = upsets

        signals = np.array(scans[part].T, np.int32, order="C")
        levels = np.array(history, np.int32).T >> _BASELINE_BITS
        signals -= np.repeat(levels, _BASELINE_PERIOD, axis=1)[:, : signals.shape[1]]
        np.maximum(signals, 0, out=signals)
        rows, columns = signals[: foil.rows], signals[foil.rows :]
        found.kinds[part] = _kind(_profiles(rows), _profiles(columns), foil.touch_counts)
        touched = np.flatnonzero(found.kinds[part] == FINGER)
        for axis, electrodes in enumerate([columns, rows]):
            found.positions[first + touched, axis] = _positions(electrodes[:, touched])
    return found


class _Baselines:
    """The resting level of each electrode, in 1/16 count."""

    def __init__(self, scan: list[int], foil: FoilFrontEnd) -> None:
        self.levels = [count << _BASELINE_BITS for count in scan]
        self._foil = foil
        self._still_at = (0, 0)
        self._still_periods = 0

    def follow(self, scan: list[int]) -> bool:
        """Move toward `scan`. Returns true if the levels proved wrong."""
        pairs = list(zip(scan, self.levels, strict=True))
        signals = [count - (old >> _BASELINE_BITS) for count, old in pairs]
        rows, columns = signals[: self._foil.rows], signals[self._foil.rows :]
        touch = self._foil.touch_counts
        held = (
            min(max(rows), max(columns)) >= touch
            and _kind(_profile(rows), _profile(columns), touch) == FINGER
        )
        if self._has_rested(held, _strongest(rows), _strongest(columns)):
            self.levels = [count << _BASELINE_BITS for count in scan]
            return True
        if max(min(rows), min(columns)) <= -2 * touch:
            self.levels = [min(old, count << _BASELINE_BITS) for count, old in pairs]
            return True
        followed = [(3 * old + (count << _BASELINE_BITS) + 2) >> 2 for count, old in pairs]
        if held:
            followed = [
                new if new <= old else old + 1
                for new, old in zip(followed, self.levels, strict=True)
            ]
        self.levels = followed
        return False

    def _has_rested(self, held: bool, row: int, column: int) -> bool:
        moved = max(abs(row - self._still_at[0]), abs(column - self._still_at[1]))
        if not held or moved > 1 or self._still_periods == _STILL_PERIODS:
            self._still_at, self._still_periods = (row, column), 0
        else:
            self._still_periods += 1
        return self._still_periods == _STILL_PERIODS


def _kind(rows: tuple[Any, ...], columns: tuple[Any, ...], touch: int) -> Any:
    """From the peak, mean and width of each axis, as numbers or as arrays of them."""
    (row_peak, row_mean, row_width), (column_peak, column_mean, column_width) = rows, columns
    width = row_width + column_width
    palm = (row_peak >= touch) & (column_peak >= touch) & (width > _FINGER_WIDTH)
    stands_out = (row_peak - row_mean >= touch) & (column_peak - column_mean >= touch)
    return PALM * palm + FINGER * (stands_out & (width <= _FINGER_WIDTH))


def _profile(signals: list[int]) -> tuple[int, int, int]:
    peak = max(signals)
    half = peak // 2
    total = sum([signal for signal in signals if signal > 0])
    return peak, total // len(signals), len([signal for signal in signals if signal > half])


def _profiles(signals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    peaks = signals.max(axis=0)
    widths = (signals > peaks // 2).sum(axis=0, dtype=np.int8)
    return peaks, signals.sum(axis=0, dtype=np.int32) // len(signals), widths


def _strongest(signals: list[int]) -> int:
    peak = max(signals)
    return signals.index(peak) if peak > 0 else 0


def _positions(signals: np.ndarray) -> np.ndarray:
    """The centre of what exceeds the mean, near the peak, with a dead electrode bridged."""
    places = np.arange(len(signals), dtype=np.int32)[:, None]
    apart = np.abs(places - signals.argmax(axis=0).astype(np.int32))
    weights = signals.copy()
    lower = np.minimum(signals[:-2], signals[2:])
    bridged = np.minimum(signals[:-2] + signals[2:], _BRIDGE * lower)
    np.copyto(weights[1:-1], bridged, where=(apart[1:-1] == 1) & (2 * signals[1:-1] < lower))
    weights = np.maximum(weights - signals.sum(axis=0, dtype=np.int32) // len(signals), 0)
    weights *= apart <= _REACH
    return (weights * places).sum(axis=0) * PITCH // weights.sum(axis=0)
