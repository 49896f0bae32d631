"""From raw scans to the paths of gestures, bit for bit as firmware/foil.c follows them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gesturec.data.contacts import NONE, PALM, PITCH, find_contacts
from gesturec.data.strokes import Strokes, offsets
from gesturec.model import FoilFrontEnd

STROKE_GAP = 12  # scans without a point that part two strokes

_STREAK = 4
_MAX_POINTS = 64
_CROWDED = _MAX_POINTS * 3 // 4
_FIRST_SPACING = PITCH // 8

_Point = list[int]  # x, y, and whether it is joined to the point before


@dataclass(frozen=True, eq=False)
class Trace:
    """The touches that ended in a run of scans.

    On scan `ends[n]` foil_feed returns FOIL_GESTURE if `accepted[n]`, else FOIL_DISCARDED.
    `strokes` and `spans` (the first scan of the touch, and the one after its last) are those of
    the accepted. `contacts` are like spans, for every unbroken contact that is no spike.
    """

    ends: np.ndarray
    accepted: np.ndarray
    strokes: Strokes
    spans: np.ndarray
    contacts: np.ndarray

    @property
    def parted(self) -> np.ndarray:
        """For each pause between two contacts, whether a touch ended in it."""
        return np.diff(np.searchsorted(self.ends, self.contacts[:, 0] + _STREAK - 1)) > 0


def trace(scans: np.ndarray, foil: FoilFrontEnd, *, flush: bool = False) -> Trace:
    """Follow `scans` [S, electrodes] from power-up.

    With `flush`, a finger that is off the foil when the scans stop counts as withdrawn.
    """
    contacts = find_contacts(scans, foil)
    streak_ends = _streak_ends(contacts.kinds)
    marks = np.flatnonzero(streak_ends | contacts.upsets)
    spoiling = contacts.upsets[marks] | (contacts.kinds[marks] == PALM)
    gaps = np.diff(marks, prepend=-foil.lift_scans - 1)
    means = sum(contacts.positions[marks - back] for back in range(_STREAK)) // _STREAK
    points = np.column_stack([means, gaps <= STROKE_GAP])

    bounds = np.append(np.flatnonzero(gaps > foil.lift_scans), len(marks))
    ends = marks[bounds[1:] - 1] + foil.lift_scans
    if len(ends) and ends[-1] >= len(scans) and not (flush and contacts.kinds[-1] == NONE):
        bounds, ends = bounds[:-1], ends[:-1]
    paths = [
        None if spoiling[first:last].any() else _kept_path(points[first:last].tolist())
        for first, last in pairwise(bounds)
    ]
    accepted = np.array([path is not None for path in paths], bool)
    kept = [path for path in paths if path is not None]
    joined = np.concatenate([np.empty((0, 3)), *kept])
    strokes = Strokes(joined[:, :2].copy(), joined[:, 2] > 0, offsets([len(path) for path in kept]))
    spans = np.column_stack([marks[bounds[:-1]] - (_STREAK - 1), marks[bounds[1:] - 1] + 1])
    return Trace(ends, accepted, strokes, spans[accepted], _contact_spans(contacts.kinds))


def _contact_spans(kinds: np.ndarray) -> np.ndarray:
    spans = np.flatnonzero(np.diff(kinds != NONE, prepend=False, append=False)).reshape(-1, 2)
    return spans[spans[:, 1] - spans[:, 0] >= _STREAK]


def _streak_ends(kinds: np.ndarray) -> np.ndarray:
    """Every fourth scan of an unbroken contact."""
    firsts = np.flatnonzero(np.diff(kinds, prepend=-1))
    ages = np.arange(len(kinds)) - np.repeat(firsts, np.diff(firsts, append=len(kinds)))
    return (ages % _STREAK == _STREAK - 1) & (kinds != NONE)


def _kept_path(points: list[_Point]) -> np.ndarray | None:
    """The points that the chip's buffer ends up with; None for a tap or too many strokes."""
    path = [[*points[0][:2], False]]
    spacing, settled = _FIRST_SPACING, True
    for point in points[1:]:
        if settled or not point[2]:
            path.append(point)
        else:
            path[-1] = point
        if len(path) == _MAX_POINTS:
            path = _thinned(path)
            spacing *= 2
            if len(path) > _CROWDED:
                return None
        x, y, joined = point
        settled = not joined or abs(x - path[-2][0]) >= spacing or abs(y - path[-2][1]) >= spacing
    kept = np.array(path)
    return kept if np.ptp(kept[:, :2], axis=0).max() >= PITCH else None


def _thinned(path: list[_Point]) -> list[_Point]:
    """Every second point, and the ends of every stroke."""
    inner = range(len(path) - 1)
    return [path[i] for i in inner if i % 2 == 0 or not (path[i][2] and path[i + 1][2])] + path[-1:]
