"""Reading WAV files, and refusing recordings that cannot hold a gesture."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from gesturec.data.sound.spectrum import BASEBAND_SHIFT, FILTER_BLOCKS, Demodulator
from gesturec.errors import InputError
from gesturec.files import PathLike
from gesturec.model import SoundFrontEnd
from gesturec.model.sound_settings import MIN_TONE_HZ

MIN_SECONDS = 0.3
MAX_CLIP_SECONDS = 60
_SILENT_PEAK = 4
_CLIPPED_SHARE = 0.05
_TONE_TOLERANCE_HZ = 5


@dataclass(frozen=True, eq=False)
class Recording:
    """One channel of int16 samples."""

    samples: np.ndarray
    rate_hz: int


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name before whatever is wrong with it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except soundfile.LibsndfileError as error:
        if not Path(path).is_file():
            raise InputError(f"{path} is not a file: give a WAV file") from None
        raise InputError(
            f"{path} cannot be read as sound ({error.error_string.rstrip('.')}): save it as WAV"
        ) from None


def read_wav(path: PathLike, tone_hz: int | None = None) -> Recording:
    """A clip of one gesture, from the channel in which the tone, or anything, is loudest."""
    with naming(path), soundfile.SoundFile(path) as file:
        if file.frames > MAX_CLIP_SECONDS * file.samplerate:
            raise InputError(
                f"it lasts over {MAX_CLIP_SECONDS} s: save one gesture a file, or give a long "
                "recording to `gesturec listen`"
            )
        channels = to_int16(file.read(dtype="float32", always_2d=True))
        recording = Recording(
            channels[:, best_channel(channels, file.samplerate, tone_hz)], file.samplerate
        )
        check_level(recording)
    return recording


def to_int16(sound: np.ndarray) -> np.ndarray:
    """Samples with a full scale of 1 as the chip takes them."""
    if not np.isfinite(sound).all():
        raise InputError("some samples are not numbers: export the recording again")
    return np.rint(np.clip(sound, -1, 32767 / 32768) * 32768).astype(np.int16)


def best_channel(channels: np.ndarray, rate_hz: int, tone_hz: int | None) -> int:
    """Channels are never mixed: the tone reaches two microphones out of phase."""
    if channels.shape[1] == 1 or not len(channels):
        return 0
    if tone_hz is None:
        return int(channels.std(axis=0).argmax())
    front_end = SoundFrontEnd(tone_hz, rate_hz)
    return int(np.argmax([np.abs(Demodulator(front_end).feed(one)).sum() for one in channels.T]))


def check_level(recording: Recording) -> None:
    samples = recording.samples
    seconds = len(samples) / recording.rate_hz
    if seconds < MIN_SECONDS:
        raise InputError(
            f"the recording is too short ({seconds:.2f} s): record at least {MIN_SECONDS} s"
        )
    if int(samples.max()) - int(samples.min()) <= 2 * _SILENT_PEAK:
        raise InputError("the recording is silent: check that the microphone is on")
    clipped = np.count_nonzero((samples >= 32766) | (samples <= -32767)) / len(samples)
    if clipped > _CLIPPED_SHARE:
        raise InputError(
            f"the recording is clipped ({clipped:.0%} of its samples are at full scale): turn "
            "down the speaker or the microphone's gain"
        )


def checked_baseband(recording: Recording, tone_hz: int) -> tuple[np.ndarray, SoundFrontEnd]:
    """The band around the tone, and the settings for this recording, if the tone is there."""
    front_end = SoundFrontEnd(tone_hz, recording.rate_hz)
    baseband = Demodulator(front_end).feed(recording.samples)
    spectrum = np.abs(np.fft.fft(baseband @ [1, 1j] * np.hanning(len(baseband))))
    near = np.abs(np.fft.fftfreq(len(baseband), 1 / front_end.baseband_hz)) <= _TONE_TOLERANCE_HZ
    # What a tone of one least significant bit gives, through the filter and this window.
    faintest = FILTER_BLOCKS * front_end.decimation * len(baseband) * (3072 / 2**BASEBAND_SHIFT)
    if spectrum[near].max() < max(10 * np.median(spectrum), spectrum.max() / 8, faintest):
        other = find_tone(recording)
        remedy = (
            "play the tone while recording, and turn off noise suppression"
            if other is None or abs(other - tone_hz) <= _TONE_TOLERANCE_HZ
            else f"it has one at {other} Hz, so give --tone {other} to `pretrain` or `enroll`"
        )
        raise InputError(f"the recording has no tone at {tone_hz} Hz: {remedy}")
    return baseband, front_end


def find_tone(recording: Recording) -> int | None:
    """The frequency of the strongest steady tone that could serve, if one stands out."""
    samples = recording.samples[: 4 * recording.rate_hz]
    size = 4 * recording.rate_hz  # bins of a quarter hertz
    spectrum = np.abs(np.fft.rfft(samples * np.hanning(len(samples)), size))[4 * MIN_TONE_HZ :]
    if not len(spectrum):
        return None
    peak = int(spectrum.argmax())
    around = spectrum[max(0, peak - 1200) : peak + 1200]
    return round(peak / 4) + MIN_TONE_HZ if spectrum[peak] > 30 * np.median(around) else None
