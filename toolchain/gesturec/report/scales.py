"""Axes and colours for the charts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

_CLASS_COLOURS = [
    *("#3b76d1", "#e8850c", "#2a9d5c", "#d9434e", "#8f5fd0"),
    *("#a0693c", "#e069b0", "#14a3b5", "#9aa219", "#6b7a8f"),
]
# Yellow through green to blue, darkening all the way, so that it also reads in grey.
_SEQUENCE = np.array(
    [(245, 200, 60), (110, 195, 100), (35, 150, 150), (50, 95, 175), (95, 55, 160)]
)
_ROUND_NUMBERS: list[list[float]] = [
    [1],
    [1, 3],
    [1, 2, 5],
    [1, 2, 3, 5],
    [1, 1.5, 2, 3, 4, 6],
    [1, 1.5, *range(2, 10)],
]
_MOST_TICKS = 6


@dataclass(frozen=True)
class Axis:
    """A logarithmic axis: costs and errors both span orders of magnitude."""

    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float]) -> "Axis":
        positive = [value for value in values if value > 0] or [1.0]
        margin = max((max(positive) / min(positive)) ** 0.07, 1.05)
        return cls(min(positive) / margin, max(positive) * margin)

    def place(self, value: float) -> float:
        """Percent of the way from `low` to `high`."""
        share = math.log(max(value, self.low) / self.low) / math.log(self.high / self.low)
        return round(100 * share, 1)

    def ticks(self) -> list[float]:
        """The finest set of round numbers that does not crowd the axis."""
        decades = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)))
        finer_and_finer = [
            *_ROUND_NUMBERS,
            *(np.arange(1, 10, step).tolist() for step in (0.5, 0.2, 0.1, 0.05)),
        ]
        sets = [
            [tick for tick in ticks if self.low <= tick <= self.high]
            for ticks in ([m * 10.0**d for d in decades for m in ms] for ms in finer_and_finer)
        ]
        roomy = [ticks for ticks in sets if len(ticks) <= _MOST_TICKS]
        return max(roomy, key=len) if roomy else sets[0][:: math.ceil(len(sets[0]) / _MOST_TICKS)]


def class_colour(index: int) -> str:
    if index < len(_CLASS_COLOURS):
        return _CLASS_COLOURS[index]
    return f"hsl({index * 137.5 % 360:.0f} 55% {38 + index % 3 * 9}%)"


def sequence_colour(share: float) -> str:
    stops = np.linspace(0, 1, len(_SEQUENCE))
    return "#" + "".join(f"{round(np.interp(share, stops, part)):02x}" for part in _SEQUENCE.T)
