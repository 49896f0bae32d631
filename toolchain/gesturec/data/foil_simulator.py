"""A simulated foil: the raw scans that a finger would cause by drawing given strokes."""

from dataclasses import replace

import numpy as np

from gesturec.data.cutting import cut
from gesturec.data.dataset import Dataset
from gesturec.data.strokes import Strokes, offsets
from gesturec.model import FoilFrontEnd
from gesturec.model.foil_settings import FULL_SCALE, MAX_COUNT, SCAN_RATE

# Ranges from which each gesture draws its own value.
_SIZE = (0.6, 0.95)  # of the largest that fits
_SPEED = (2.0, 4.0)  # longer sides of the foil a second
_STRENGTH = (160, 320)  # counts under the middle of the finger
_SPREAD = (0.6, 0.85)  # standard deviation of the finger's footprint, in electrode pitches
_LIFT_SECONDS = (0.06, 0.16)
_PAUSE_SECONDS = (0.1, 0.25)  # on top of the front end's longest lift

_SUITABLE_THRESHOLDS = (15, 60)
_LANDING_SCANS = 8
_LONGEST_STROKE_SCANS = 5 * SCAN_RATE


def simulate_recording(
    dataset: Dataset, foil: FoilFrontEnd, seed: int, *, noise: float = 3.0, drift: float = 30.0
) -> Dataset:
    """Play strokes on a simulated foil, and return what the front end finds in its scans."""
    assert dataset.strokes is not None
    scans, starts = simulate_scans(dataset.strokes, foil, seed, noise=noise, drift=drift)
    found = cut(scans, foil, "the simulated recording")
    assert found.recording is not None
    played = dataset.select(np.searchsorted(starts, found.recording.spans[:, 0], side="right") - 1)
    return replace(found, labels=played.labels, users=played.users, simulated=True)


def simulate_scans(
    strokes: Strokes, foil: FoilFrontEnd, seed: int, *, noise: float = 3.0, drift: float = 30.0
) -> tuple[np.ndarray, np.ndarray]:
    """Scans, uint16 [S, electrodes], and the scan at which each gesture begins.

    `noise` is a standard deviation and `drift` an amplitude, both in counts of ten bits. A touch
    threshold far from the default stands for another sensor, so all counts then scale with it.
    """
    unit = foil.touch_counts / np.clip(foil.touch_counts, *_SUITABLE_THRESHOLDS)
    random = np.random.default_rng(seed)
    levels = random.uniform(250, 450, foil.electrodes)
    gains = random.uniform(0.9, 1.1, foil.electrodes)
    # The whole foil drifts with temperature, and each electrode a little on its own.
    rates = 2 * np.pi / (random.uniform(40, 120, foil.electrodes + 1) * SCAN_RATE)
    phases = random.uniform(0, 2 * np.pi, foil.electrodes + 1)

    normalized = strokes.normalized()
    parts, done = [], 0
    for gesture in range(-1, len(strokes)):
        if gesture < 0:
            signals = np.zeros((SCAN_RATE // 5, foil.electrodes))
        else:
            signals = _play(normalized.gesture(gesture), foil, random)
        waves = drift * np.sin(np.outer([done, done + len(signals)], rates) + phases)
        before, after = levels + waves[:, :1] + waves[:, 1:] / 4
        resting = np.linspace(before, after, len(signals), endpoint=False)
        counts = resting + gains * signals + noise * random.standard_normal(signals.shape, "f")
        parts.append(
            np.rint(unit * counts.clip(0, FULL_SCALE)).clip(0, MAX_COUNT).astype(np.uint16)
        )
        done += len(signals)
    return np.concatenate(parts), offsets([len(part) for part in parts])[1:-1]


def footprint(
    places: np.ndarray, strengths: np.ndarray, spread: float, foil: FoilFrontEnd
) -> np.ndarray:
    """The counts that a finger adds to each electrode from `places` [S, 2], in pitches."""
    rows, columns = np.arange(foil.rows) - places[:, 1:], np.arange(foil.columns) - places[:, :1]
    return strengths[:, None] * np.exp(np.square(np.hstack([rows, columns]) / spread) / -2)


def _play(strokes: list[np.ndarray], foil: FoilFrontEnd, random: np.random.Generator) -> np.ndarray:
    """The signals of one centred gesture and of the pause after it."""
    room = np.array([foil.columns, foil.rows]) - 1
    extent = np.ptp(np.vstack(strokes), axis=0)
    scale = random.uniform(*_SIZE) / max((extent / room).max(), 1 / room.max())
    centre = room / 2 + random.uniform(-0.5, 0.5, 2) * (room - extent * scale)
    step = random.uniform(*_SPEED) * room.max() / SCAN_RATE
    strength, spread = random.uniform(*_STRENGTH), random.uniform(*_SPREAD)

    parts = []
    for number, stroke in enumerate(strokes, 1):
        places = _paced(stroke * scale + centre, step)
        ticks = np.arange(len(places))
        pressure = np.minimum((np.minimum(ticks, ticks[::-1]) + 1) / _LANDING_SCANS, 1)
        pressure *= 1 + 0.15 * np.sin(ticks / 40 + random.uniform(0, 2 * np.pi))
        parts.append(footprint(places, strength * pressure, spread, foil))
        if number < len(strokes):
            away = min(int(random.uniform(*_LIFT_SECONDS) * SCAN_RATE), foil.lift_scans * 2 // 3)
        else:
            away = foil.lift_scans + int(random.uniform(*_PAUSE_SECONDS) * SCAN_RATE)
        parts.append(np.zeros((away, foil.electrodes)))
    return np.vstack(parts)


def _paced(stroke: np.ndarray, step: float) -> np.ndarray:
    """The finger's place at each scan. It lands, speeds up, slows down and lifts."""
    travelled = np.append(0, np.cumsum(np.hypot(*np.diff(stroke, axis=0).T)))
    count = min(int(travelled[-1] / step), _LONGEST_STROKE_SCANS) + 3 * _LANDING_SCANS
    time = np.linspace(0, 1, count)
    wanted = travelled[-1] * (time - 0.8 * np.sin(2 * np.pi * time) / (2 * np.pi))
    return np.column_stack([np.interp(wanted, travelled, axis) for axis in stroke.T])
