"""How strong a recording's finger and noise are, and the touch threshold that suits them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gesturec.model import FoilFrontEnd
from gesturec.model.foil_settings import MAX_COUNT, MAX_TOUCH_COUNTS, MIN_TOUCH_COUNTS, SCAN_RATE

_LOOKED_AT = 20_000  # scans
_RESTING_SCANS = 8 * SCAN_RATE  # over which an electrode's median is taken for its resting level
_SIDE_SCANS = 2 * SCAN_RATE  # among which each electrode is surely at rest some time
_NOISE_LAGS = (1, 3, 5)  # hum hardly shows between neighbouring scans
_MEDIAN_STEP = 0.954  # of white noise, in standard deviations
_SURE = 4  # standard deviations that noise does not reach on both axes at once


@dataclass(frozen=True)
class Levels:
    """In counts: the noise's standard deviation, and how far a typical touch stands out, which is
    0 if nothing does. With `falling`, a finger lowers the counts."""

    noise: float
    finger: float
    falling: bool
    ever_idle: bool

    def threshold(self, given: int) -> int:
        """`given` if it parts finger from noise, and otherwise one that does."""
        if not self.finger or max(3 * self.noise, self.finger / 20) <= given <= self.finger / 2:
            return given
        fitted = min(max(self.finger / 4, _SURE * self.noise), self.finger / 2)
        return min(max(round(fitted), MIN_TOUCH_COUNTS), MAX_TOUCH_COUNTS)


def measure_levels(scans: np.ndarray, foil: FoilFrontEnd) -> Levels:
    stride = 1 + len(scans) // _LOOKED_AT
    sample = scans[::stride].astype(np.float32)
    steps = [sample[: len(later)] - later for n in _NOISE_LAGS if len(later := scans[n::stride])]
    noise = max((float(np.median(np.abs(step))) for step in steps), default=0) / _MEDIAN_STEP

    blocks = np.array_split(sample, 1 + min(len(scans) // _RESTING_SCANS, len(sample) // 100))
    signals = np.vstack([block - np.median(block, axis=0) for block in blocks])
    rises, falls = _prominence(signals, foil), _prominence(-signals, foil)
    rise, fall = _typical(rises, noise), _typical(falls, noise)
    falling = fall > 2 * rise
    finger, prominence = (fall, falls) if falling else (rise, rises)
    return Levels(noise, finger, falling, not finger or prominence.min() < finger / 4)


def levelled(scans: np.ndarray, joins: np.ndarray, touch: int) -> np.ndarray:
    """`scans` without steps of the resting levels at `joins`, which could pass for a finger."""
    result, offsets = scans, np.zeros(scans.shape[1], np.int32)
    for first, end in pairwise([*joins, len(scans)]):
        sides = scans[max(first - _SIDE_SCANS, 0) : first], scans[first : first + _SIDE_SCANS]
        before, after = (np.quantile(side, 0.01, axis=0, method="lower") for side in sides)
        step = after.astype(np.int32) - before
        if np.ptp(step) >= touch:
            offsets -= step
        if offsets.any():
            result = scans.copy() if result is scans else result
            result[first:end] = np.clip(scans[first:end] + offsets, 0, MAX_COUNT)
    return result


def _prominence(signals: np.ndarray, foil: FoilFrontEnd) -> np.ndarray:
    """How far each scan's peak stands above the mean, on the weaker axis."""
    axes = np.split(np.maximum(signals, 0), [foil.rows], axis=1)
    return np.min([axis.max(axis=1) - axis.mean(axis=1) for axis in axes], axis=0)


def _typical(prominence: np.ndarray, noise: float) -> float:
    clear = prominence[prominence > _SURE * max(noise, 1)]
    if len(clear) < 10:
        return 0
    return float(np.median(clear[clear >= np.quantile(clear, 0.9) / 3]))
