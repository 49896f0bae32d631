"""Finding gestures in a stream of frames and drawing them: the twin of firmware/sound.c."""

from dataclasses import dataclass

import numpy as np

from gesturec.data.sound.spectrum import BINS, FILTER_BLOCKS, WINDOW, Demodulator, Spectrogram
from gesturec.model import SoundFrontEnd

MAX_FRAMES = 176
QUIET_FRAMES = 18
_MIN_ACTIVE_FRAMES = 10  # longer than one knock stays in the window
_CLEAR_LEVEL = 5
_ACTIVE = 20
_MIN_PEAK = 40
_BASE_WEIGHT = 16
_MIN_CONTRAST = 16
_BACKGROUND_BITS = 3  # a steady line joins the background at an eighth of a level a frame


@dataclass(frozen=True, eq=False)
class Heard:
    """One gesture: the network's int8 input, the samples it spans, and how much moved.

    `reported` is the sample with which the pause after it became long enough to end it.
    """

    image: np.ndarray
    start: int
    end: int
    reported: int
    motion: int


class SoundStream:
    """The whole front end. How the samples are cut into pieces does not change the result."""

    def __init__(self, front_end: SoundFrontEnd) -> None:
        self._front_end = front_end
        self._demodulator = Demodulator(front_end)
        self._spectrogram = Spectrogram(front_end)
        self._background: np.ndarray | None = None
        self._frames = np.zeros((0, BINS), np.int32)
        self._first_kept = self._seen = 0
        self._length = self._last_active = self._active = self._peak = 0

    def feed(self, samples: np.ndarray) -> list[Heard]:
        """The gestures that end within these int16 samples."""
        return self.feed_baseband(self._demodulator.feed(samples))

    def feed_baseband(self, baseband: np.ndarray) -> list[Heard]:
        frames, floors = self._spectrogram.feed(baseband)
        kept = self._frames[len(self._frames) - self._length :]
        self._frames, self._first_kept = np.concatenate([kept, frames]), self._seen - self._length
        heard = []
        for activity in self._activities(frames, floors).tolist():
            self._seen += 1
            if not self._length and activity <= _ACTIVE:
                continue
            self._length += 1
            self._peak = max(self._peak, activity)
            if activity > _ACTIVE and 8 * activity > self._peak:
                self._last_active = self._length
                self._active += 1
            if self._length in (self._last_active + QUIET_FRAMES, MAX_FRAMES):
                heard += self.finish()
        return heard

    def finish(self) -> list[Heard]:
        """End the gesture that is going on, if there is one."""
        first, count = self._seen - self._length, self._last_active
        convincing = self._active >= _MIN_ACTIVE_FRAMES and self._peak >= _MIN_PEAK
        self._length = self._last_active = self._active = self._peak = 0
        if not convincing:
            return []
        frames = self._frames[first - self._first_kept :][:count]
        weights = _weights(frames)
        start, end = self._sample_at(first), self._sample_at(first + count)
        blocks = (self._seen - 1) * self._front_end.hop + WINDOW + FILTER_BLOCKS
        reported = blocks * self._front_end.decimation - 1
        return [Heard(_draw(frames, weights), start, end, reported, int(weights.sum()))]

    def _activities(self, frames: np.ndarray, floors: np.ndarray) -> np.ndarray:
        if not len(frames):
            return np.zeros(0, int)
        if self._background is None:
            self._background = floors[0] << _BACKGROUND_BITS
        levels = frames + floors
        # background = min(background + 1, level), for all frames at once.
        rise = np.arange(1, len(frames) + 1, dtype=np.int32)[:, None]
        lowest = np.minimum.accumulate((levels << _BACKGROUND_BITS) - rise)
        backgrounds = np.minimum(lowest, self._background) + rise
        self._background = backgrounds[-1]
        return _lopsidedness(_clear(np.minimum(frames, levels - (backgrounds >> _BACKGROUND_BITS))))

    def _sample_at(self, frame: int) -> int:
        middle = frame * self._front_end.hop + (WINDOW + FILTER_BLOCKS) // 2
        return middle * self._front_end.decimation


def strongest_image(baseband: np.ndarray, front_end: SoundFrontEnd) -> np.ndarray | None:
    """The image of the gesture with the most motion in a clip, or None if nothing moved."""
    stream = SoundStream(front_end)
    heard = stream.feed_baseband(baseband) + stream.finish()
    return max(heard, key=lambda gesture: gesture.motion).image if heard else None


def _clear(frames: np.ndarray) -> np.ndarray:
    return np.maximum(frames - _CLEAR_LEVEL, 0)


def _lopsidedness(frames: np.ndarray) -> np.ndarray:
    """Motion shifts the tone one way; a change of loudness spreads it to both sides alike."""
    return np.abs(frames - frames[:, ::-1]).sum(axis=1) // 2


def _weights(frames: np.ndarray) -> np.ndarray:
    clear = _clear(frames)
    return _lopsidedness(clear) + clear.sum(axis=1) // 4 + _BASE_WEIGHT


def _draw(frames: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give each row an equal share of the motion, so that pace and pauses matter little."""
    steps, total = SoundFrontEnd.shape[0], weights.sum()
    ends = steps * weights.cumsum()
    borders = total * np.arange(steps + 1)[:, None]
    shares = np.diff(np.clip(borders, ends - steps * weights, ends), axis=0)
    means = (shares.astype(np.float64) @ frames).astype(np.int64) // total
    image = means * 127 // max(means.max(), _MIN_CONTRAST)
    return image.astype(np.int8).reshape(SoundFrontEnd.shape)
