"""From samples to frames of a Doppler spectrogram, in the integers of firmware/sound.c.

Sums of products go through BLAS in float64, where they are exact: all stay below 2**53.
"""

from functools import cache
from itertools import accumulate

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gesturec.model import SoundFrontEnd

FILTER_BLOCKS = 3
WINDOW = 96
SPEEDS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 28, 33])
BINS = 2 * len(SPEEDS)
BASEBAND_SHIFT = 14

# Levels count quarters of a doubling of power, 0.75 dB each.
_NOISE_BINS = 6
_NOISE_MARGIN = 7
_BELOW_CARRIER = 195  # 78 dB, and the gain of the transform
_SINE_BITS = 9
_QUARTER_TURN = 2**30
_SINE_TERMS = (-4652626, 85291978, -693522166, 1686624005)  # of x^7, x^5, x^3 and x, times 2^30


def sine(phases: np.ndarray) -> np.ndarray:
    """32767 * sin of phases in 2**-32 turns."""
    phases = phases & (2**32 - 1)
    x = phases & (2**31 - 1)
    x = np.minimum(x, 2**31 - x)
    square = x * x >> 30
    total = np.zeros_like(x)
    for term in _SINE_TERMS:
        total = (total * square >> 30) + term
    magnitude = ((total * x >> 30) * 32767 + 2**29) >> 30
    return np.where(phases >> 31, -magnitude, magnitude)


def _coarse_sine(phases: np.ndarray) -> np.ndarray:
    """As the chip reads it from its table."""
    return sine(phases >> (32 - _SINE_BITS) << (32 - _SINE_BITS))


def _hann(size: int) -> np.ndarray:
    return sine((2 * np.arange(size) + 1) * (_QUARTER_TURN // size)) ** 2 >> 15


def _level(power: np.ndarray) -> np.ndarray:
    """4 * log2(power), linear between powers of two."""
    fractions, exponents = np.frexp(np.maximum(power, 4))
    return 4 * exponents + (8 * fractions).astype(np.int32) - 8


@cache
def _filter_taps(front_end: SoundFrontEnd) -> np.ndarray:
    """A band-pass around the tone: sample in its block by block and part (real, imaginary)."""
    size = FILTER_BLOCKS * front_end.decimation
    phases = -np.arange(size) * front_end.tone_step
    taps = np.stack([sine(phases + _QUARTER_TURN), sine(phases)], axis=1)
    taps = (taps * (_hann(size) ** 2 >> 15)[:, None] + 2**14) >> 15
    return np.hstack(np.split(taps, FILTER_BLOCKS)).astype(np.float64)


@cache
def _transform(front_end: SoundFrontEnd) -> tuple[np.ndarray, np.ndarray]:
    """The windowed cosines and sines of each speed, and the level that differencing adds to it."""
    steps = SPEEDS * front_end.bin_step
    phases = np.arange(WINDOW)[:, None] * steps
    waves = np.hstack([_coarse_sine(phases + _QUARTER_TURN), _coarse_sine(phases)])
    gains = sine(steps // 2) ** 2
    offsets = _level(gains + gains[0] // 2)
    kernel = (waves * _hann(WINDOW)[:, None] + 2**14) >> 15
    return kernel.astype(np.float64), np.concatenate([offsets[::-1], offsets])


class Demodulator:
    """Mixes the tone down to 0 Hz and decimates."""

    def __init__(self, front_end: SoundFrontEnd) -> None:
        self._front_end = front_end
        self._waiting = np.zeros(0, np.int16)
        self._phase = 0

    def feed(self, samples: np.ndarray) -> np.ndarray:
        """The baseband samples that these complete: rows of real and imaginary part."""
        decimation = self._front_end.decimation
        samples = np.concatenate([self._waiting, samples])
        whole = len(samples) // decimation
        count = max(0, whole - FILTER_BLOCKS + 1)
        self._waiting = samples[count * decimation :]
        blocks = samples[: whole * decimation].reshape(whole, decimation)
        parts = (blocks @ _filter_taps(self._front_end)).reshape(whole, FILTER_BLOCKS, 2)
        sums = np.sum([parts[n : n + count, n] for n in range(FILTER_BLOCKS)], axis=0)
        real, imaginary = sums.astype(np.int64).T >> BASEBAND_SHIFT

        step = decimation * self._front_end.tone_step % 2**32
        phases = self._phase + np.arange(count) * step
        self._phase = (self._phase + count * step) % 2**32
        cos, sin = sine(phases + _QUARTER_TURN), sine(phases)
        return np.stack([real * cos + imaginary * sin, imaginary * cos - real * sin], axis=1) >> 15


class Spectrogram:
    """Turns baseband into frames: how far each speed's level stands above the noise."""

    def __init__(self, front_end: SoundFrontEnd) -> None:
        self._front_end = front_end
        self._waiting = np.zeros((0, 2), np.int64)
        self._noise: int | None = None

    def feed(self, baseband: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frames that these samples complete, `BINS` values of 0 to 127, and their floors."""
        hop = self._front_end.hop
        baseband = np.concatenate([self._waiting, baseband])
        count = max(0, (len(baseband) - WINDOW - 1) // hop + 1)
        self._waiting = baseband[count * hop :]
        if not count:
            return np.zeros((0, BINS), np.int32), np.zeros((0, 1), np.int32)
        levels = self._levels(baseband)
        real, imaginary = baseband[WINDOW // 2 :: hop][:count].T
        carrier = _level(real**2 + imaginary**2)
        floor = np.maximum(self._noise_floor(levels), carrier - _BELOW_CARRIER) + _NOISE_MARGIN
        floor = floor[:, None].astype(np.int32)
        return np.clip(levels - floor, 0, 127), floor

    def _levels(self, baseband: np.ndarray) -> np.ndarray:
        # Differencing cancels the carrier and all still echoes, with no filter left to settle.
        changes = np.diff(np.ascontiguousarray(baseband.T, np.float64))
        windows = sliding_window_view(changes, WINDOW, axis=1)[:, :: self._front_end.hop]
        kernel, offsets = _transform(self._front_end)
        sums = (np.ascontiguousarray(windows) @ kernel).astype(np.int64) >> 18
        real_cos, imaginary_cos = sums[..., : len(SPEEDS)]
        real_sin, imaginary_sin = sums[..., len(SPEEDS) :]
        toward = (real_cos + imaginary_sin) ** 2 + (imaginary_cos - real_sin) ** 2
        away = (real_cos - imaginary_sin) ** 2 + (imaginary_cos + real_sin) ** 2
        return _level(np.hstack([away[:, ::-1], toward])) - offsets

    def _noise_floor(self, levels: np.ndarray) -> np.ndarray:
        """A hand fills one side of the band, a knock both: the quieter edge tells the noise."""
        edges = np.minimum(levels[:, :_NOISE_BINS].sum(1), levels[:, -_NOISE_BINS:].sum(1))
        first = int(edges[0]) if self._noise is None else self._noise
        recent = list(
            accumulate(edges.tolist(), lambda mean, edge: (3 * mean + edge) >> 2, initial=first)
        )
        self._noise = recent[-1]
        return np.maximum(edges, recent[1:]) // _NOISE_BINS
