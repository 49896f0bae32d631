"""PreGesNet's own front end, in floating point: band-stop, STFT, crop and activity detection.

The paper's sizes are for 19 kHz at 44.1 kHz. Windows keep their duration at other rates, and the
bands their speeds at other tones.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, signal

from gesturec.data.sound.wav import checked_baseband, naming, read_wav
from gesturec.files import PathLike
from gesturec.model import SoundFrontEnd

_WINDOW_SECONDS = 8192 / 44100
_STOP_BAND = 15 / 19000
_KEPT_BAND = 300 / 19000
_ACTIVE_BINS = 4  # alpha
_ACTIVE_DB = -80  # beta, whose reference the paper does not name: here a sine at full scale

# The paper leaves these open.
_PAUSE_FRAMES = 16
_MIN_FRAMES = 10
_MAX_FRAMES = 400
_RANGE_DB = 50
_NOISE_MARGIN_DB = 8


@dataclass(frozen=True, eq=False)
class Segment:
    """A uint8 spectrogram with high frequencies on top, and the samples that it spans."""

    picture: np.ndarray
    start: int
    end: int


class PaperStream:
    def __init__(self, front_end: SoundFrontEnd) -> None:
        tone, rate = front_end.tone_hz, front_end.sample_rate_hz
        stopped = [tone * (1 - _STOP_BAND), tone * (1 + _STOP_BAND)]
        self._front_end = front_end
        self._filter = signal.butter(3, stopped, "bandstop", fs=rate, output="sos")
        self._state: np.ndarray | None = None
        self._window = np.hamming(fft.next_fast_len(round(_WINDOW_SECONDS * rate), real=True))
        self._hop = len(self._window) // 8
        self._band = np.abs(fft.rfftfreq(len(self._window), 1 / rate) - tone) <= _KEPT_BAND * tone
        self._waiting = np.zeros(0)
        self._frames: list[np.ndarray] = []
        self._seen = self._last_active = 0

    def spectra(self, samples: np.ndarray) -> np.ndarray:
        """The frames that these int16 samples complete, in decibels."""
        sound = samples / 32768
        if self._state is None:
            self._state = self._settled(sound)
        sound, self._state = signal.sosfilt(self._filter, sound, zi=self._state)
        sound = np.concatenate([self._waiting, sound])
        count = max(0, (len(sound) - len(self._window)) // self._hop + 1)
        self._waiting = sound[count * self._hop :]
        if not count:
            return np.zeros((0, self._band.sum()))
        windows = sliding_window_view(sound, len(self._window))[:: self._hop]
        sums = np.abs(fft.rfft(np.float32(windows * self._window))[:, self._band])
        return 20 * np.log10(2 * sums / self._window.sum() + 1e-10)

    def feed(self, samples: np.ndarray) -> list[Segment]:
        """The gestures that end within these int16 samples."""
        return self.segment(self.spectra(samples))

    def segment(self, frames: np.ndarray) -> list[Segment]:
        segments = []
        runs = sliding_window_view(frames > _ACTIVE_DB, _ACTIVE_BINS, axis=1)
        activity = np.count_nonzero(runs.all(axis=2), axis=1)
        for frame, active in zip(frames, activity, strict=True):
            self._seen += 1
            if active or self._frames:
                self._frames.append(frame)
            if active:
                self._last_active = len(self._frames)
            if len(self._frames) in (self._last_active + _PAUSE_FRAMES, _MAX_FRAMES):
                segments += self.finish()
        return segments

    def finish(self) -> list[Segment]:
        frames = self._frames[: self._last_active]
        start = (self._seen - len(self._frames)) * self._hop + len(self._window) // 2
        self._frames, self._last_active = [], 0
        if len(frames) < _MIN_FRAMES:
            return []
        return [Segment(_picture(np.array(frames)), start, start + len(frames) * self._hop)]

    def _settled(self, sound: np.ndarray) -> np.ndarray:
        """The filter's state had the tone always been on. From rest, it rings like a gesture."""
        rate = self._front_end.sample_rate_hz
        step = 2j * np.pi * self._front_end.tone_hz / rate
        start = sound[: rate // 50]
        amplitude = 2 * np.mean(start * np.exp(-step * np.arange(len(start))))
        past = (amplitude * np.exp(step * np.arange(-rate // 4, 0))).real
        return signal.sosfilt(self._filter, past, zi=np.zeros((len(self._filter), 2)))[1]


def clip_picture(path: PathLike, tone_hz: int) -> np.ndarray:
    """The longest active segment of a WAV file, or all of it if none passes the threshold."""
    recording = read_wav(path, tone_hz)
    with naming(path):
        stream = PaperStream(checked_baseband(recording, tone_hz)[1])
    frames = stream.spectra(recording.samples)
    segments = stream.segment(frames) + stream.finish()
    return max(segments, key=lambda s: s.end - s.start).picture if segments else _picture(frames)


def _picture(frames: np.ndarray) -> np.ndarray:
    """Noise is black, or the network learns its grain in place of the gesture."""
    black = max(np.median(frames) + _NOISE_MARGIN_DB, frames.max() - _RANGE_DB)
    levels = (frames.T[::-1] - black) / max(frames.max() - black, 1)
    return np.rint(255 * levels.clip(0)).astype(np.uint8)
