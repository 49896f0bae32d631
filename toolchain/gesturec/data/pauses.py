"""Which pauses of a recording end a gesture, as far as the recording itself shows.

The chip goes by their length alone. A file may have been drawn faster or slower than that allows.
"""

from dataclasses import dataclass

import numpy as np

from gesturec.data.tracking import STROKE_GAP

_MOST_STROKES = 5  # of the average gesture
_VALLEY = 1.5  # between the lengths of two kinds of pause
_ALIKE = 3.5  # between the lengths of one kind
_CLOSE = 1.25
_MANY = 12


@dataclass(frozen=True, eq=False)
class Marks:
    """What a text column says of each pause: whether the text `changed` from the contact before
    to the one after, was `dropped` in between, or was `carried` through."""

    changed: np.ndarray
    dropped: np.ndarray
    carried: np.ndarray


def lengths_between(contacts: np.ndarray) -> np.ndarray:
    return contacts[1:, 0] - contacts[:-1, 1]


def middles_between(contacts: np.ndarray) -> np.ndarray:
    return (contacts[1:, 0] + contacts[:-1, 1]) // 2


def read_marks(codes: np.ndarray, contacts: np.ndarray) -> Marks | None:
    """`codes` has the text of each scan, 0 for none. None if it does not follow the contacts."""
    first, end = contacts.T
    early, late = codes[(3 * first + end) // 4], codes[(first + 3 * end) // 4]
    if len(contacts) < 2 or np.mean((early == late) & (early > 0)) < 0.8:
        return None
    before, during, after = late[:-1], codes[middles_between(contacts)], early[1:]
    known = (before > 0) & (after > 0)
    dropped = known & (during != before) & (during != after)
    carried = known & (during == before) & (during == after)
    lifted = lengths_between(contacts) >= STROKE_GAP
    return Marks(known & (before != after), dropped, carried & lifted)


def marked_strokes(marks: Marks, lengths: np.ndarray) -> np.ndarray:
    """The pauses that lie within a gesture: its text runs through them, and stops around it.

    A text that runs through most pauses, or the longer ones, covers a series of gestures.
    """
    carried, dropped = lengths[marks.carried], lengths[marks.dropped]
    if 0 < len(carried) <= len(dropped) and np.median(carried) < np.median(dropped):
        return marks.carried & (lengths < np.median(dropped))
    return np.zeros_like(marks.carried)


def marked_ends(marks: Marks, lengths: np.ndarray, lift: int) -> np.ndarray:
    """The pauses that end a gesture: the text changes, or they are like those where it does."""
    if marks.carried.any() and marks.dropped.any():
        return marks.changed | marks.dropped
    if marks.changed.any():
        usual = np.quantile(lengths[marks.changed], 0.1)
        return marks.changed | (lengths >= max(usual / _CLOSE, STROKE_GAP))
    return marks.dropped & (lengths.max() < lift)


def is_hurried(lengths: np.ndarray, ends: np.ndarray) -> bool:
    """Whether gestures that stop only at `ends` would have more strokes than anyone draws."""
    return bool(np.count_nonzero(lengths >= STROKE_GAP) + 1 > _MOST_STROKES * (ends.sum() + 1))


def is_torn(lengths: np.ndarray, lift: int) -> bool:
    """Whether `lift` falls among like pauses, so that chance decides which end a gesture."""
    close = lengths[(lengths > lift / _CLOSE) & (lengths < lift * _CLOSE)]
    fewer = min(np.count_nonzero(close < lift), np.count_nonzero(close >= lift))
    return bool(fewer >= max(2, 0.05 * np.count_nonzero(lengths >= STROKE_GAP)))


def natural_lift(lengths: np.ndarray) -> int | None:
    """The length that parts short pauses from long ones, or lies below all if they are alike."""
    ordered = np.sort(lengths[lengths >= STROKE_GAP])
    # Higher up, too few pauses would be left to end the gestures.
    candidates = ordered[: len(ordered) + 1 - max(len(ordered) // _MOST_STROKES, 1)]
    ratios = candidates[1:] / candidates[:-1]
    # Among many pauses a narrower valley counts too, if it takes up half of their range.
    least = np.sqrt(ordered[-1] / ordered[0]) if len(ordered) >= _MANY else _VALLEY
    if len(ratios) and ratios.max() >= np.clip(least, _CLOSE, _VALLEY):
        below = int(ratios.argmax())
        return round(np.sqrt(ordered[below] * ordered[below + 1]))
    return STROKE_GAP if np.quantile(ordered, 0.8) <= _ALIKE * ordered[0] else None
