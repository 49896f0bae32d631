"""WAV files of one gesture each, as the network's inputs."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from gesturec.data.sound.stream import strongest_image
from gesturec.data.sound.wav import checked_baseband, find_tone, naming, read_wav, to_int16
from gesturec.errors import InputError
from gesturec.files import PathLike
from gesturec.model import SoundFrontEnd
from gesturec.model.sound_settings import MAX_CHIP_RATE_HZ
from gesturec.progress import progress


def inputs(paths: Sequence[PathLike], front_end: SoundFrontEnd) -> np.ndarray:
    """Real inputs, each made at its file's own sample rate. Where nothing moves, one is blank."""
    images = np.zeros((len(paths), *front_end.shape), np.int8)
    with progress("Reading sound", len(paths)) as advance:
        for index, path in enumerate(paths):
            recording = read_wav(path, front_end.tone_hz)
            with naming(path):
                image = strongest_image(*checked_baseband(recording, front_end.tone_hz))
            if image is not None:
                images[index] = image
            advance(1)
    return front_end.quantization.dequantize(images)


def front_end_of(paths: Sequence[PathLike], tone: int | None = None) -> SoundFrontEnd:
    """Settings for the first file's sample rate, and for its tone unless `tone` is given."""
    recording = read_wav(paths[0], tone)
    with naming(paths[0]):
        if tone is None and (tone := find_tone(recording)) is None:
            raise InputError(
                "the recording has no steady tone: play one, such as 19000 Hz, while recording "
                "at a sample rate of more than twice that"
            )
        return SoundFrontEnd(tone, min(recording.rate_hz, MAX_CHIP_RATE_HZ))


def samples_for(path: PathLike, front_end: SoundFrontEnd) -> np.ndarray:
    """A clip as the chip would hear it: int16 samples at the model's rate."""
    recording = read_wav(path, front_end.tone_hz)
    with naming(path):
        checked_baseband(recording, front_end.tone_hz)
    if recording.rate_hz == front_end.sample_rate_hz:
        return recording.samples

    from scipy.signal import resample_poly

    ratio = Fraction(front_end.sample_rate_hz, recording.rate_hz)
    sound = resample_poly(
        recording.samples / 32768, *ratio.as_integer_ratio(), window=("kaiser", 9)
    )
    return to_int16(sound)
