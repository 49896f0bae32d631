"""Simulated echoes of a moving hand, for as many kinds of gesture as training wants.

A gesture is a path through space. The finger, hand and arm follow it to different degrees, and
each returns the tone with the phase of its own round trip; the spread and the fading of real
echoes follow from that. People differ in size, pace and place, rooms in noise and disturbances.
"""

from dataclasses import dataclass

import numpy as np

from gesturec.data.sound.stream import QUIET_FRAMES, strongest_image
from gesturec.data.sound.wav import to_int16
from gesturec.model import SoundFrontEnd
from gesturec.model.sound_settings import FRAME_SECONDS, SPEED_OF_SOUND

_REFLECTORS = 20
_MARGIN_SECONDS = 0.15
_FAMILY = 4


@dataclass(frozen=True, eq=False)
class Movement:
    """A kind of gesture: strokes (metres; the first axis points away from the device), and when
    each starts and how long it takes. Strokes overlap in time, which rounds their corners."""

    strokes: np.ndarray
    starts: np.ndarray
    durations: np.ndarray


@dataclass(frozen=True)
class Scene:
    """What stays the same while one person uses one device. Levels are relative to the tone."""

    echo_db: float
    noise_db: float
    wobble_db: float
    distance: float
    arm: float
    reverberation: float
    disturbances: float
    sloppiness: float


QUIET_SCENE = Scene(
    echo_db=-35,
    noise_db=-62,
    wobble_db=-80,
    distance=0.2,
    arm=0.3,
    reverberation=0,
    disturbances=0,
    sloppiness=0.05,
)


def random_movement(rng: np.random.Generator) -> Movement:
    count = rng.choice([1, 2, 3, 4, 5, 6, 7], p=[0.08, 0.17, 0.2, 0.2, 0.16, 0.12, 0.07])
    directions = rng.normal(size=(count, 2)) * (1, 0.6)
    for n in range(1, count):  # a hand stays within reach, so it mostly turns back
        if rng.random() < 0.8:
            directions[n, 0] = -np.copysign(directions[n, 0], directions[n - 1, 0])
    durations = _log_uniform(rng, 0.16, 0.7) * rng.lognormal(0, 0.35, count) / (count / 3) ** 0.25
    speeds = _log_uniform(rng, 0.12, 0.6) * rng.lognormal(0, 0.45, count)
    strokes = directions * (speeds * durations / np.linalg.norm(directions, axis=1))[:, None]
    gaps = durations * rng.uniform(0.6, 1.05, count)
    squeeze = min(1, 3 / gaps.sum())
    return Movement(strokes * squeeze, (gaps.cumsum() - gaps) * squeeze, durations * squeeze)


def relative_of(movement: Movement, rng: np.random.Generator) -> Movement:
    """A gesture that differs in one stroke, as a written 6 does from a 0."""
    strokes, durations = movement.strokes.copy(), movement.durations.copy()
    gaps = np.append(np.diff(movement.starts), 0.8 * durations[-1])
    at = int(rng.integers(len(strokes)))
    small = rng.normal(0, 0.4, 2) * np.linalg.norm(strokes, axis=1).mean()
    if len(strokes) < 3 or rng.random() < 0.5:
        at = (0, at, len(strokes))[rng.choice(3)]
        duration = durations.mean() * rng.uniform(0.5, 1)
        strokes, durations = np.insert(strokes, at, small, 0), np.insert(durations, at, duration)
        gaps = np.insert(gaps, at, 0.8 * duration)
    else:
        strokes[at] = small
    return Movement(strokes, gaps.cumsum() - gaps, durations)


def random_scene(rng: np.random.Generator) -> Scene:
    """From a finger over a quiet tablet to a whole hand before a loud laptop."""
    loudness = rng.beta(0.7, 0.9)
    echo_db = -48 + 28 * loudness
    return Scene(
        echo_db=echo_db,
        noise_db=echo_db - 9 - 34 * loudness + rng.uniform(-6, 6),
        wobble_db=echo_db + 18 * loudness - rng.uniform(10, 32),
        distance=rng.uniform(0.1, 0.35),
        arm=rng.uniform(0.05, 0.5),
        reverberation=float(np.clip(2.5 * loudness - rng.uniform(0.3, 1.2), 0, 1)),
        disturbances=rng.uniform(0, 1 + 3 * loudness),
        sloppiness=rng.uniform(0.04, 0.12) + 0.18 * loudness,
    )


def echoes(
    movement: Movement, scene: Scene, front_end: SoundFrontEnd, rng: np.random.Generator
) -> np.ndarray:
    """One performance as complex baseband, in which the tone's direct path is 1."""
    path = _performed(movement, scene.sloppiness, front_end.baseband_hz, rng)
    path[0] += scene.distance - path[0].min()
    path[1] += rng.normal(0, 0.03) - path[1].mean()

    # The first reflector is the finger. In a reverberant room, slow parts of the body outshine
    # it, and detours by way of the walls add faint echoes that are faster, or go the other way.
    follows = rng.uniform(0.1, 1, (_REFLECTORS, 1))
    follows += scene.reverberation * rng.normal(-0.15, 0.45, follows.shape)
    gains = scene.arm * rng.rayleigh(0.5, follows.shape)
    follows[0], gains[0] = 1, 1 - 0.7 * scene.reverberation
    gains *= np.exp(-scene.reverberation * (np.where(follows < 0, -10, 4) * follows - 2))
    follows, gains = follows.astype(np.float32), gains.astype(np.float32)
    places = rng.normal(0, 0.04, (2, _REFLECTORS, 1)).astype(np.float32)
    places[0] = np.abs(places[0])
    moved = (path - path[:, :1])[:, None] * follows + path[:, :1, None] + places
    ranges = np.sqrt(moved[0] ** 2 + moved[1] ** 2)
    phases = ranges * np.float32(-4 * np.pi * front_end.tone_hz / SPEED_OF_SOUND)
    gains = gains * (np.float32(scene.distance) / (ranges + np.float32(0.05))) ** 2
    hand = (gains * np.cos(phases)).sum(axis=0) + 1j * (gains * np.sin(phases)).sum(axis=0)
    hand *= _amplitude(scene.echo_db + rng.normal(0, 3)) / np.linalg.norm(gains.mean(axis=1))
    # Parts of the body that hardly move give a bright line beside the tone.
    sway = np.sin(ranges[0] * np.float32(rng.uniform(10, 60)) + np.float32(rng.uniform(0, 7)))
    hand += sway * (scene.reverberation * _amplitude(scene.echo_db + rng.normal(8, 5)))
    return 1 + hand + _background(len(hand), scene, front_end.baseband_hz, rng)


def simulate_images(classes: int, repeats: int, rng: np.random.Generator) -> np.ndarray:
    """One person's int8 inputs, class by repeat. A few are blank."""
    front_end, scene = SoundFrontEnd(), random_scene(rng)
    images = np.zeros((classes, repeats, *front_end.shape), np.int8)
    for index, performances in enumerate(images):
        if index % _FAMILY == 0 or scene.sloppiness > 0.2:
            movement = ancestor = random_movement(rng)
        else:
            movement = relative_of(ancestor, rng)
        for repeat in range(repeats):
            baseband = 2.0**19 * echoes(movement, scene, front_end, rng).astype(np.complex128)
            parts = baseband.view(np.float64).reshape(-1, 2).astype(np.int64)
            if (image := strongest_image(parts, front_end)) is not None:
                performances[repeat] = image
    return images


def render(baseband: np.ndarray, front_end: SoundFrontEnd, level: float = 0.1) -> np.ndarray:
    """Baseband as the microphone's int16 samples."""
    times = np.arange(len(baseband) * front_end.decimation)
    wide = np.interp(times / front_end.decimation, np.arange(len(baseband)), baseband)
    tone = np.exp(2j * np.pi * front_end.tone_hz / front_end.sample_rate_hz * times)
    return to_int16(level * (wide * tone).real)


def perform(
    movements: list[Movement], front_end: SoundFrontEnd, rng: np.random.Generator
) -> np.ndarray:
    """int16 samples of these movements in a quiet room, each followed by a pause."""
    pause = round(1.5 * QUIET_FRAMES * FRAME_SECONDS * front_end.baseband_hz)
    pieces = [np.ones(1, complex)]
    for movement in movements:
        piece = echoes(movement, QUIET_SCENE, front_end, rng)
        rest = piece[-1] + _background(pause, QUIET_SCENE, front_end.baseband_hz, rng)
        pieces.append(np.concatenate([piece, rest]) - piece[0] + pieces[-1][-1])
    return render(np.concatenate(pieces), front_end)


def simulate_audio(front_end: SoundFrontEnd, gestures: int = 1, seed: int = 0) -> np.ndarray:
    """int16 samples of random gestures, about two seconds each."""
    rng = np.random.default_rng(seed)
    return perform([random_movement(rng) for _ in range(gestures)], front_end, rng)


def _performed(
    movement: Movement, sloppiness: float, rate_hz: float, rng: np.random.Generator
) -> np.ndarray:
    """The finger's two coordinates over time, with a person's own lack of precision."""
    count = len(movement.strokes)
    pace = rng.lognormal(0, 0.12)
    lengths = np.linalg.norm(movement.strokes, axis=1, keepdims=True)
    strokes = movement.strokes + sloppiness * lengths * rng.normal(size=(count, 2))
    strokes *= rng.lognormal(0, 0.2)
    stretch = pace * rng.lognormal(0, sloppiness, count)
    durations = movement.durations * stretch
    starts = np.concatenate([[0], (np.diff(movement.starts) * stretch[:-1]).cumsum()])
    # The hand may arrive just before the gesture, and leave just after it.
    for start in (-0.5, starts[-1] + durations[-1]):
        if rng.random() < 1.5 * sloppiness:
            strokes = np.vstack([strokes, rng.normal(0, (0.15 + sloppiness) * lengths.mean(), 2)])
            starts, durations = np.append(starts, start), np.append(durations, 0.5)
    first, last = starts.min() - _MARGIN_SECONDS, (starts + durations).max() + _MARGIN_SECONDS
    # A recording of fixed length may cut the gesture short.
    last -= (last - first) * np.clip(rng.normal(-0.15, sloppiness), 0, 0.3)
    times = np.arange(first, last, 1 / rate_hz)
    done = np.clip((times - starts[:, None]) / durations[:, None], 0, 1).astype(np.float32)
    minimum_jerk = done * done * done * (10 + done * (6 * done - 15))
    return strokes.T.astype(np.float32) @ minimum_jerk


def _background(size: int, scene: Scene, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """Hiss, the slow drift of the direct path, knocks, and steps of automatic gain."""
    hiss, drift = rng.standard_normal((2, 2 * size), np.float32).view(np.complex64)
    loudness = np.full(
        size, _amplitude(scene.noise_db - 3 + rng.normal(0, 1.5 + 4 * scene.reverberation))
    )
    # Drift comes in spells, and is mostly one of loudness.
    spells = np.interp(np.arange(size), np.linspace(0, size, 16), rng.lognormal(-0.5, 0.8, 16))
    smoothing = np.exp(-np.arange(48) / _log_uniform(rng, 3, 16))
    steps = np.convolve(drift.real + 0.3j * drift.imag, smoothing / smoothing.sum())[:size] * spells
    steps *= _amplitude(scene.wobble_db + rng.normal(0, 4)) / np.sqrt(rate_hz)
    for start in rng.integers(size, size=rng.poisson(scene.disturbances)):
        if rng.random() < 0.5:
            loudness[start : start + round(rate_hz * _log_uniform(rng, 0.01, 0.3))] *= _amplitude(
                rng.uniform(3, 0.7 * (scene.echo_db - scene.noise_db) + 3)
            )
        else:
            steps[start : start + 4] += _amplitude(scene.echo_db) * rng.normal(0, 0.25)
    return hiss * loudness + steps.cumsum()


def _amplitude(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
