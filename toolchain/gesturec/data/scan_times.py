"""A recording's own clock, turned into the chip's 500 scans a second."""

from dataclasses import dataclass

import numpy as np

from gesturec.model.foil_settings import SCAN_RATE

_UNITS = (1, 1e-3, 1e-6, 1e-9)  # seconds
_SLOWEST, _FASTEST = 15, 10_000  # under a thousandfold apart, so that only one unit can fit
_WINDOW = 64  # rows over which jitter and coarse or bunched time stamps even out
_JUMP = 25  # rows' worth of time
_NEAR_ENOUGH = 0.2  # of the chip's rate


@dataclass(frozen=True, eq=False)
class Clock:
    """`rate` rows a second. `steps` is the time after each row, where 1 is the usual."""

    rate: float
    steps: np.ndarray

    @property
    def restarts(self) -> np.ndarray:
        """The rows at which the clock starts again, as where sessions were joined."""
        return np.flatnonzero(self.steps < -_JUMP) + 1

    def repeats(self, longest: int) -> np.ndarray:
        """For how many of the chip's scans each row stands.

        A row lasts through a jump of the clock, but for at most `longest` scans, which it also
        lasts where the clock starts again.
        """
        usual = SCAN_RATE / self.rate
        lengths = np.where(self.steps > _JUMP, np.minimum(self.steps * usual, longest), usual)
        lengths[self.restarts - 1] = longest
        return np.diff(np.rint(lengths.cumsum()).astype(np.int64), prepend=0)


def find_clock(times: np.ndarray) -> Clock | None:
    """None if `times` only numbers the rows, or fits no unit. A few may be missing."""
    window = min(_WINDOW, len(times) // 4)
    if not window or np.isfinite(times).mean() < 0.75:
        return None
    times = np.where(np.isfinite(times), times, np.nan)
    step = float(np.nanmedian(times[window:] - times[:-window])) / window
    if step <= 0 or step == 1:
        return None
    for unit in _UNITS:
        rate = 1 / (step * unit)
        if _SLOWEST <= rate <= _FASTEST:
            near = abs(rate / SCAN_RATE - 1) < _NEAR_ENOUGH
            return Clock(SCAN_RATE if near else rate, np.diff(times, append=times[-1]) / step)
    return None
