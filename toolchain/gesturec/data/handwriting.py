"""Simulated handwriting: the digits 1 to 9, by people who each have their own habits."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from gesturec.data.dataset import Dataset
from gesturec.data.strokes import Strokes

# The ways to write each digit, on a box 6 wide and 10 high. A smooth curve runs through the
# points; `|` is a corner and `/` lifts the finger.
_STYLES = {
    "1": ["3,0 3,5 3,10", "1.4,2 3,0 | 3,5 3,10"],
    "2": [
        "0.4,2.2 1.6,0.3 4,0.2 5.3,2.4 3.6,6 0,10 | 3,9.8 6,10",
        "0.6,1.8 3,0 5,2 4,6 1.6,9.6 0,9.2 1.2,7.8 3.6,9.2 6,9.8",
    ],
    "3": [
        "0.5,1.2 3,0 5.2,1.6 4.4,3.8 2.2,4.8 | 4.8,5.4 5.8,7.6 3.6,9.9 0,9",
        "0.6,0.2 5.2,0 | 2.2,4.2 | 5,5 5.7,7.8 3.2,10 0,8.8",
    ],
    "4": [
        "1.4,0 0.8,3 0,6 | 6,6 / 4.6,0.6 4.5,5 4.4,10",
        "3,0 1.4,3.4 0,6.4 | 6,6.4 / 4.4,3 4.4,10",
    ],
    "5": [
        "5.6,0 1,0 | 0.6,4.4 | 3.2,3.8 5.6,5.8 5,8.8 2.4,10 0,8.9",
        "1,0 0.6,4.4 | 3.4,4 5.6,6.4 4.2,9.5 0,9.2 / 1.2,0.1 6,0",
    ],
    "6": [
        "4.8,0 2,1.8 0.2,6 1.2,9.4 4,9.8 5.7,7.4 3.8,5.2 0.5,6.8",
        "3.6,0 1,3.4 0.2,7.4 2.4,10 5.4,8.6 4.8,5.8 2.6,6.2 1.6,9",
    ],
    "7": ["0,0.2 6,0 | 3.8,5 2.2,10", "0,0.3 5.4,0 | 3.8,5 2.6,10 / 1.8,5.2 5.8,5"],
    "8": [
        "5,1.2 3,0 0.8,1.6 2.2,4.2 5.2,6.6 5,9.2 2.6,10 0.5,8.4 2,5.6 4.6,3 5,1.2",
        "3,0 0.8,2.2 3,4.6 5.6,7.4 3,10 0.4,7.4 3,4.6 5.2,2.2 3,0",
    ],
    "9": [
        "5.2,1.2 3,0 0.4,1.8 1.2,4.4 4,4.2 5.4,1.2 | 5.2,5.6 4.8,10",
        "5.2,1.2 3,0 0.4,2 1.6,4.6 4.2,4 5.4,1.4 | 5.5,6 4.2,9.4 1.2,9.6",
    ],
}
_POINTS_A_SPAN = 6
_RIPPLES = 4


@dataclass(frozen=True)
class _Hand:
    """A linear map, and waves across the page that bend whatever is written on it."""

    matrix: np.ndarray
    frequencies: np.ndarray
    phases: np.ndarray
    amplitudes: np.ndarray

    @classmethod
    def draw(cls, random: np.random.Generator, spread: float) -> "_Hand":
        width, slant, tilt = random.normal(0, spread, 3) * (0.13, 0.13, 0.05)
        return cls(
            np.array([[np.exp(width), tilt], [-slant - tilt, 1]]),
            random.normal(0, 0.4, (2, _RIPPLES)),
            random.uniform(0, 2 * np.pi, _RIPPLES),
            random.normal(0, 0.2 * spread, (_RIPPLES, 2)),
        )

    def write(self, points: np.ndarray) -> np.ndarray:
        bend = np.sin(points @ self.frequencies + self.phases) @ self.amplitudes
        return (points + bend) @ self.matrix


def simulate_strokes(count: int, people: int, seed: int) -> Dataset:
    """`count` digits in random order, spread evenly over the digits and the people."""
    random = np.random.default_rng(seed)
    digits = list(_STYLES)
    hands = [_Hand.draw(random, 1.0) for _ in range(people)]
    habits = [{digit: random.choice(_STYLES[digit]) for digit in digits} for _ in range(people)]
    gestures, labels, users = [], [], []
    for number in random.permutation(count):
        turn, place = divmod(number, len(digits))
        digit, person = digits[place], (turn + place) % people
        mood = _Hand.draw(random, 0.6)
        size, corner = random.uniform(12, 30), random.uniform(0, 200, 2)
        strokes = []
        for stroke in _curves(str(habits[person][digit])):
            start, end = random.integers(0, 1 + len(stroke) // 16, 2)
            shifted = stroke[start : len(stroke) - end] + random.normal(0, 0.15, 2)
            strokes.append(np.round(mood.write(hands[person].write(shifted)) * size + corner, 1))
        gestures.append(strokes)
        labels.append(digit)
        users.append(f"writer{person + 1}")
    return Dataset(Strokes.of(gestures), labels=tuple(labels), users=tuple(users), simulated=True)


@cache
def _curves(style: str) -> list[np.ndarray]:
    strokes = []
    for stroke in style.split("/"):
        pieces: list[np.ndarray] = []
        for piece in stroke.split("|"):
            knots = np.array([point.split(",") for point in piece.split()], float)
            pieces.append(_spline(np.vstack([pieces[-1][-1], knots]) if pieces else knots))
        strokes.append(np.vstack([pieces[0], *(piece[1:] for piece in pieces[1:])]))
    return strokes


def _spline(knots: np.ndarray) -> np.ndarray:
    """Points on the Catmull-Rom curve through `knots`."""
    padded = np.vstack([knots[0], knots, knots[-1]])
    basis = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
    weights = np.vander(np.arange(_POINTS_A_SPAN) / _POINTS_A_SPAN, 4, increasing=True) @ basis
    spans = [weights @ padded[first : first + 4] for first in range(len(knots) - 1)]
    return np.vstack([*spans, knots[-1]])
