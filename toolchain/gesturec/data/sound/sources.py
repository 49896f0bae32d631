"""Sound without end: a long WAV file or the microphone, as blocks of int16 samples."""

import queue
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import soundfile

from gesturec.data.sound.wav import (
    Recording,
    best_channel,
    check_level,
    checked_baseband,
    naming,
    to_int16,
)
from gesturec.errors import InputError, MissingTool, import_extra
from gesturec.files import PathLike
from gesturec.model import SoundFrontEnd
from gesturec.progress import note

_FILE_BLOCK_SECONDS = 2
_CHECKED_SECONDS = 1
_PATIENCE_SECONDS = 4  # for a sound card to start, and its tone to be heard
_DEAD_SECONDS = 5
_FADE_SECONDS = 0.05


class Source(NamedTuple):
    front_end: SoundFrontEnd
    blocks: Iterable[np.ndarray]


@contextmanager
def from_file(path: PathLike, tone_hz: int) -> Iterator[Source]:
    with naming(path), soundfile.SoundFile(path) as file:
        front_end = SoundFrontEnd(tone_hz, file.samplerate)
        size = _FILE_BLOCK_SECONDS * file.samplerate
        file.seek(max(0, file.frames - size) // 2)
        middle = to_int16(file.read(size, dtype="float32", always_2d=True))
        channel = best_channel(middle, file.samplerate, tone_hz)
        file.seek(0)
        blocks = file.blocks(size, dtype="float32", always_2d=True)
        yield Source(front_end, _watched((to_int16(b[:, channel]) for b in blocks), front_end))


@contextmanager
def from_microphone(
    front_end: SoundFrontEnd, device: int | str | None, volume: float
) -> Iterator[Source]:
    """Play the tone and record at once, so that one clock drives both."""
    try:
        sounddevice = import_extra("sounddevice", "audio")
    except OSError as error:
        raise MissingTool(f"{error}: install it, as with `apt install libportaudio2`") from error
    rate, played = front_end.sample_rate_hz, 0
    recorded: queue.SimpleQueue[np.ndarray] = queue.SimpleQueue()

    def exchange(heard: np.ndarray, output: np.ndarray, count: int, *_: Any) -> None:
        nonlocal played
        times = np.arange(played, played + count)
        fade = np.minimum(times / (_FADE_SECONDS * rate), 1)  # a sudden start would click
        output[:, 0] = volume * fade * np.sin(2 * np.pi / rate * (times * front_end.tone_hz % rate))
        played += count
        recorded.put(heard[:, 0].copy())

    def blocks() -> Iterator[np.ndarray]:
        while True:
            yield to_int16(recorded.get(timeout=_DEAD_SECONDS))

    remedy = "Choose a device with --device; `python -m sounddevice` lists them"
    try:
        stream = sounddevice.Stream(
            rate, rate // 50, device, channels=1, dtype="float32", callback=exchange
        )
    except (sounddevice.PortAudioError, ValueError) as error:
        raise MissingTool(f"cannot play and record at {rate} Hz: {error}. {remedy}") from error
    try:
        with stream:
            yield Source(front_end, _watched(blocks(), front_end, _PATIENCE_SECONDS))
    except (sounddevice.PortAudioError, queue.Empty) as error:
        raise MissingTool(f"the microphone stopped: is it plugged in? {remedy}") from error


def _watched(
    blocks: Iterable[np.ndarray], front_end: SoundFrontEnd, patience: float = np.inf
) -> Iterator[np.ndarray]:
    """Pass blocks on. Fail if no second of them is usable, and tell when a stretch is not."""
    rate = front_end.sample_rate_hz
    recent, position = np.zeros(0, np.int16), 0
    usable, problem = False, None

    def fault_in(samples: np.ndarray) -> InputError | None:
        try:
            check_level(Recording(samples, rate))
            checked_baseband(Recording(samples, rate), front_end.tone_hz)
        except InputError as error:
            return error
        return None

    for block in blocks:
        recent, position = np.concatenate([recent, block]), position + len(block)
        if len(recent) >= _CHECKED_SECONDS * rate:
            earlier, problem, recent = problem, fault_in(recent), recent[:0]
            usable = usable or not problem
            if problem and usable and not earlier:
                note(f"at {position / rate:.0f} s: {problem}")
            if problem and not usable and position >= patience * rate:
                raise problem
        yield block
    if not usable and (problem := problem or fault_in(recent)):
        raise problem
