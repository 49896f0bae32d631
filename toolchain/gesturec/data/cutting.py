"""Cutting raw scans into gestures, also where the front end's settings do not suit them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gesturec.data import pauses
from gesturec.data.bounds import MAX_CELLS
from gesturec.data.dataset import Dataset, Recording
from gesturec.data.scan_levels import Levels, levelled, measure_levels
from gesturec.data.scan_times import find_clock
from gesturec.data.tracking import Trace, trace
from gesturec.errors import InputError
from gesturec.model import FoilFrontEnd
from gesturec.model.foil_settings import SCAN_RATE
from gesturec.progress import note

_LONGEST_FITTED_LIFT = 2 * SCAN_RATE
_LIFT_MARGIN = 1.25
_TOLERATED = 0.02  # of the gestures, that may disagree with the labels


def cut(scans: np.ndarray, foil: FoilFrontEnd, name: str) -> Dataset:
    """The gestures that the chip would find in `scans`."""
    return _Cutter(scans, foil, name, np.arange(len(scans))).gestures()


def cut_as_drawn(
    scans: np.ndarray,
    foil: FoilFrontEnd,
    name: str,
    times: np.ndarray | None,
    texts: Sequence[np.ndarray],
    labels: np.ndarray | None,
) -> tuple[Dataset, np.ndarray]:
    """The gestures of a file, and for each scan of their recording the row that it came from.

    The recording's scans and settings are such that the chip would find the same gestures.
    `texts` are columns that tell gestures apart, as a code for each row. `labels` likewise, but
    they only check the result: training must find the same gestures without them.
    """
    cutter = _Cutter(scans, foil, name, np.arange(len(scans)))
    cutter.fit_levels()
    if times is not None:
        cutter.follow_clock(times)
    cutter.follow_pauses(texts)
    if labels is not None:
        cutter.check_against(labels)
    return cutter.gestures(), cutter.rows


@dataclass(eq=False)
class _Cutter:
    scans: np.ndarray
    foil: FoilFrontEnd
    name: str
    rows: np.ndarray
    _found: Trace | None = None

    def fit_levels(self) -> None:
        levels = measure_levels(self.scans, self.foil)
        if not levels.ever_idle:
            raise InputError(
                f"{self.name} has a finger in every scan, so neither the resting levels nor the "
                "withdrawals show: keep the idle scans before and between the gestures"
            )
        if levels.falling:
            self.scans = (1 << int(self.scans.max()).bit_length()) - 1 - self.scans
            note(
                f"{self.name}: a finger lowers the counts, so they are read from full scale down. "
                "Your firmware must do the same before it feeds the front end"
            )
        given = self.foil.touch_counts
        if (touch := levels.threshold(given)) != given:
            self.foil = replace(self.foil, touch_counts=touch)
            note(f"{self.name}: {_in_words(levels)}, so it is read with touch={touch}, not {given}")

    def follow_clock(self, times: np.ndarray) -> None:
        if clock := find_clock(times):
            self.scans = levelled(self.scans, clock.restarts, self.foil.touch_counts)
            self._repeat(clock.repeats(2 * self.foil.lift_scans))
            if clock.rate != SCAN_RATE:
                note(f"{self.name}: resampled from {clock.rate:.0f} to {SCAN_RATE} scans a second")

    def follow_pauses(self, texts: Sequence[np.ndarray]) -> None:
        contacts, given = self._trace().contacts, self.foil.lift_scans
        lengths = pauses.lengths_between(contacts)
        ends, within = np.zeros((2, len(lengths)), bool)
        for codes in texts:
            if marks := pauses.read_marks(codes[self.rows], contacts):
                ends |= pauses.marked_ends(marks, lengths, given)
                within |= pauses.marked_strokes(marks, lengths)
        within &= ~ends & (lengths < _LONGEST_FITTED_LIFT)
        if (within & (lengths >= given)).any():
            self._set_lift(round(_LIFT_MARGIN * lengths[within].max()))
            ends |= ~within & (lengths >= given)
        elif pauses.is_hurried(lengths, ends | (lengths >= given)) or (
            not ends.any() and pauses.is_torn(lengths, given)
        ):
            ends |= self._ends_by_length(lengths)

        lift = self.foil.lift_scans
        if short := np.count_nonzero(lengthened := ends & ~self._trace().parted):
            repeats = np.ones(len(self.scans), np.int64)
            repeats[pauses.middles_between(contacts)[lengthened]] += lift
            self._repeat(repeats)
            note(
                f"{self.name}: {short} of the pauses between gestures last under {_ms(lift)}. They "
                "are read as ends, but the chip needs that long, or a shorter lift in --foil"
            )

    def check_against(self, labels: np.ndarray) -> None:
        contacts, lift = self._trace().contacts, self.foil.lift_scans
        if not (marks := pauses.read_marks(labels[self.rows], contacts)):
            return
        lengths = pauses.lengths_between(contacts)
        ends = self._trace().parted
        merged = pauses.marked_ends(marks, lengths, lift) & ~ends
        split = pauses.marked_strokes(marks, lengths) & ends
        for wrong, fault, change in (merged, "merges", "shorter"), (split, "splits", "longer"):
            if not wrong.any():
                continue
            row = self.rows[contacts[wrong.argmax(), 1]]
            message = (
                f"{self.name}: by its labels, a lift of {_ms(lift)} {fault} gestures at "
                f"{wrong.sum()} of its pauses, first in scan {row + 1}. Number the gestures in a "
                f"column `sample`, or make the model with a {change} lift= in --foil"
            )
            if wrong.sum() > _TOLERATED * ends.sum():
                raise InputError(message)
            note(message)

    def gestures(self) -> Dataset:
        found = self._trace()
        discarded = len(found.ends) - len(found.strokes)
        if not found.accepted.any():
            raise InputError(f"{self.name} holds no gesture: {self._why_none(discarded)}")
        if discarded:
            note(
                f"{self.name}: left out {discarded} of {len(found.ends)} touches, such as taps, "
                "palms and a finger that is down at the start"
            )
        recording = Recording(self.scans, found.spans, self.foil)
        return Dataset(strokes=found.strokes, recording=recording)

    def _ends_by_length(self, lengths: np.ndarray) -> np.ndarray:
        """A lift that the user chose is not overruled by lengths alone."""
        given = self.foil.lift_scans
        lift = pauses.natural_lift(lengths) if given == FoilFrontEnd.lift_scans else None
        if lift is None:
            note(
                f"{self.name}: many pauses are under {_ms(given)}, so gestures may have merged. "
                "Number them in a column `sample`, or shorten the lift: --foil 9x13,lift=100ms"
            )
        elif given < lift < _LONGEST_FITTED_LIFT:
            self._set_lift(lift)
        return lengths >= min(lift or given, self.foil.lift_scans)

    def _set_lift(self, lift: int) -> None:
        self.foil, self._found = replace(self.foil, lift_scans=lift), None
        note(f"{self.name}: long pauses lie within gestures, so it is read with lift={_ms(lift)}")

    def _repeat(self, repeats: np.ndarray) -> None:
        if (repeats == 1).all():
            return
        if repeats.sum() * self.foil.electrodes > MAX_CELLS:
            raise InputError(
                f"{self.name} passes the limit of {MAX_CELLS:,} cells at {SCAN_RATE} scans a "
                "second: split it up"
            )
        self.scans, self.rows = self.scans.repeat(repeats, axis=0), self.rows.repeat(repeats)
        self._found = None

    def _trace(self) -> Trace:
        if self._found is None:
            self._found = trace(self.scans, self.foil, flush=True)
        return self._found

    def _why_none(self, discarded: int) -> str:
        if discarded:
            return (
                f"its {discarded} touches are taps or palms. Draw with one finger, over more than "
                "one electrode's pitch, and let it cover at most five rows and five columns"
            )
        if not len(self._trace().contacts):
            return "nothing stands out from the noise on both rows and columns. Check the sensor"
        return (
            "no touch both begins and ends in it. Record from before the touch until after the lift"
        )


def _in_words(levels: Levels) -> str:
    return f"a finger stands out by {levels.finger:.0f} counts over a noise of {levels.noise:.0f}"


def _ms(scans: int) -> str:
    return f"{scans * 1000 // SCAN_RATE}ms"
