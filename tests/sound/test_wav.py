"""WAV files as users save them, and as they go wrong."""

import numpy as np
import pytest
import soundfile

from gesturec import InputError
from gesturec.data.sound import front_end_of, inputs, samples_for, simulate_audio
from gesturec.model import SoundFrontEnd

FRONT_END = SoundFrontEnd()
GESTURE = simulate_audio(FRONT_END, seed=3) / 32768
NOISE = np.random.default_rng(0).normal(0, 0.01, len(GESTURE))


@pytest.fixture
def save(tmp_path):
    def write(sound, rate=44100, name="clip.wav", **options):
        soundfile.write(tmp_path / name, sound, rate, **options)
        return tmp_path / name

    return write


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.mark.parametrize("subtype", ["PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize("container", ["WAV", "WAVEX"])
def test_every_sample_format_gives_the_same_input(save, subtype, container):
    plain = inputs([save(np.int16(GESTURE * 32768))], FRONT_END)
    assert plain.max() > 0.9
    assert (inputs([save(GESTURE, subtype=subtype, format=container)], FRONT_END) == plain).all()


@pytest.mark.parametrize("other", [-GESTURE / 2, 0 * GESTURE, 0.9 * np.sin(np.arange(len(NOISE)))])
def test_stereo_uses_the_channel_that_hears_the_tone(save, other):
    stereo = inputs([save(np.stack([other, GESTURE], axis=1))], FRONT_END)
    assert (stereo == inputs([save(GESTURE)], FRONT_END)).all()


def test_tone_and_rate_are_found_and_hardly_change_the_picture(save):
    other = SoundFrontEnd(20000, 48000)
    path = save(simulate_audio(other, seed=3), 48000, "other.wav")
    assert front_end_of([path]) == other
    assert likeness(inputs([path], other), inputs([save(GESTURE)], FRONT_END)) > 0.8


def test_a_clip_is_resampled_for_a_chip_with_another_rate(save):
    original, chip = save(GESTURE, name="original.wav"), SoundFrontEnd(19000, 48000)
    resampled = save(samples_for(original, chip), 48000)
    assert likeness(inputs([resampled], chip), inputs([original], FRONT_END)) > 0.97


def test_a_clip_in_which_nothing_moves_is_blank(save):
    tone = 0.1 * np.sin(2 * np.pi * 19000 / 44100 * np.arange(len(NOISE)))
    assert not inputs([save(tone + NOISE / 10)], FRONT_END).any()


@pytest.mark.parametrize(
    ("sound", "rate", "message"),
    [
        (0 * GESTURE, 44100, "silent"),
        (np.clip(30 * GESTURE, -1, 1), 44100, "clipped"),
        (GESTURE[:4000], 44100, r"too short \(0.09 s\)"),
        (GESTURE[:0], 44100, "too short"),
        (NOISE, 44100, "no tone at 19000 Hz: play the tone"),
        (0.5 * np.sin(np.arange(44100) / 10), 44100, "no tone at 19000 Hz"),
        (simulate_audio(SoundFrontEnd(16000, 48000)), 48000, "give --tone 16000"),
        (simulate_audio(SoundFrontEnd(19050)), 44100, "give --tone 19050"),
        (NOISE, 16000, "16000 Hz is too low for a tone of 19000 Hz"),
        (np.zeros(61 * 8000), 8000, "gesturec listen"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_useless_recording_is_refused_by_name_and_cause(save, sound, rate, message):
    with pytest.raises(InputError, match=f"clip.wav: .*{message}"):
        inputs([save(sound, rate)], FRONT_END)


def test_files_that_are_not_sound_are_refused(save, tmp_path):
    (tmp_path / "text.wav").write_text("sample,x,y\n")
    for path, message in [
        (tmp_path / "text.wav", "cannot be read as sound"),
        (tmp_path / "absent.wav", "is not a file"),
        (save(GESTURE * np.nan, subtype="FLOAT"), "not numbers"),
    ]:
        with pytest.raises(InputError, match=message):
            inputs([path], FRONT_END)
