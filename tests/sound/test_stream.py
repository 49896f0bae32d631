"""The streaming front end: physics as the oracle of the Python, and the Python as that of the C."""

from itertools import pairwise

import numpy as np
import pytest

from gesturec.data.sound import SoundStream, simulate_audio
from gesturec.data.sound.spectrum import SPEEDS, Demodulator, sine
from gesturec.data.sound.stream import MAX_FRAMES
from gesturec.model import SoundFrontEnd
from gesturec.model.sound_settings import FRAME_SECONDS, SLOWEST_SPEED
from support.host_c import firmware_files, run_sanitized

SETTINGS = [(19000, 44100), (16000, 48000), (21000, 44100), (40000, 96000), (4000, 11025)]

MAIN = """
#include <stdio.h>
#include <string.h>
#include "sound.h"

static sound_state state;

static void show(void) {
    int8_t image[SOUND_IMAGE_SIZE];
    sound_image(&state, image);
    fwrite(image, 1, sizeof image, stdout);
}

int main(void) {
    sound_config config;
    int16_t sample;
    if (fread(&config, sizeof config, 1, stdin) != 1) return 1;
    memset(&state, 0xA5, sizeof state);
    sound_init(&state, &config);
    while (fread(&sample, sizeof sample, 1, stdin) == 1) {
        if (sound_feed(&state, sample) == SOUND_GESTURE) show();
    }
    if (sound_finish(&state) == SOUND_GESTURE) show();
    return 0;
}
"""


def hear(samples, front_end):
    stream = SoundStream(front_end)
    return stream.feed(samples) + stream.finish()


def with_echo(front_end, speeds, echo=100, noise=3):
    """The tone and one reflector, whose speed toward the device is given for each sample."""
    rate, tone = front_end.sample_rate_hz, front_end.tone_hz
    times = np.arange(len(speeds)) / rate
    delays = -2 * np.cumsum(speeds) / rate / 343
    sound = 5000 * np.sin(2 * np.pi * tone * times)
    sound += echo * np.sin(2 * np.pi * tone * (times - delays))
    return np.rint(sound + np.random.default_rng(0).normal(0, noise, len(times))).astype(np.int16)


def steady(front_end, *stages):
    rate = front_end.sample_rate_hz
    return np.concatenate([np.full(round(seconds * rate), speed) for seconds, speed in stages])


def test_the_integer_sine_is_the_sine():
    phases = np.arange(-(2**32), 2**32, 99991)
    assert np.abs(sine(phases) - 32767 * np.sin(np.pi * phases / 2**31)).max() < 0.6


@pytest.mark.parametrize(("tone", "rate"), SETTINGS)
def test_a_pure_tone_comes_to_rest(tone, rate):
    front_end = SoundFrontEnd(tone, rate)
    samples = with_echo(front_end, np.zeros(rate), echo=20000, noise=0)
    baseband = Demodulator(front_end).feed(samples) @ [1, 1j]
    assert np.abs(np.diff(baseband)).max() < 3e-4 * np.abs(baseband).min()


@pytest.mark.parametrize(("tone", "rate"), SETTINGS[:4])
def test_a_speed_has_one_column_whatever_the_tone_and_rate(tone, rate):
    front_end = SoundFrontEnd(tone, rate)
    toward, away = SLOWEST_SPEED * SPEEDS[5], -SLOWEST_SPEED * SPEEDS[9]
    speeds = steady(front_end, (0.5, 0), (0.4, toward), (0.4, away), (0.6, 0))
    (gesture,) = SoundStream(front_end).feed(with_echo(front_end, speeds))
    columns = gesture.image[..., 0].argmax(axis=1)
    assert (np.median(columns[2:8]), np.median(columns[-8:-2])) == (16 + 5, 15 - 9)
    assert (gesture.start / rate, gesture.end / rate) == pytest.approx((0.5, 1.3), abs=0.08)


def test_noise_knocks_speech_and_hum_are_no_gestures():
    front_end = SoundFrontEnd()
    rng = np.random.default_rng(1)
    sound = with_echo(front_end, np.zeros(30 * 44100), noise=30).astype(float)
    times = np.arange(len(sound)) / 44100
    sound += 8000 * np.sin(2 * np.pi * 440 * times) * np.sin(5 * times)
    for start in range(44100, len(sound), 3 * 44100):
        sound[start : start + 2000] += rng.normal(0, 2000, 2000)
    assert not hear(sound.astype(np.int16), front_end)

    sound += 30 * np.sin(2 * np.pi * 19100 * times)
    assert all(gesture.end < 10 * 44100 for gesture in hear(sound.astype(np.int16), front_end))


def test_endless_motion_is_cut_at_the_length_of_the_buffer():
    front_end = SoundFrontEnd()
    speeds = 0.6 * np.sin(np.arange(9 * 44100) / 5000)
    lengths = [g.end - g.start for g in hear(with_echo(front_end, speeds), front_end)]
    assert len(lengths) == 3
    assert max(lengths) / 44100 == pytest.approx(MAX_FRAMES * FRAME_SECONDS, rel=0.02)


def test_a_gesture_is_reported_with_the_very_sample_that_ends_its_pause():
    front_end = SoundFrontEnd()
    samples = simulate_audio(front_end)
    (gesture,) = hear(samples, front_end)
    stream = SoundStream(front_end)
    assert not stream.feed(samples[: gesture.reported])
    assert stream.feed(samples[gesture.reported :][:1])


def test_the_size_of_the_pieces_changes_nothing():
    front_end = SoundFrontEnd()
    samples = simulate_audio(front_end, 3, seed=2)
    cuts = np.sort(np.random.default_rng(0).integers(len(samples), size=400))
    stream = SoundStream(front_end)
    pieces = [g for a, b in pairwise([0, 0, 1, *cuts, None]) for g in stream.feed(samples[a:b])]
    whole = hear(samples, front_end)
    assert len(whole) == 3
    assert [(g.start, g.end, g.image.tobytes()) for g in pieces] == [
        (g.start, g.end, g.image.tobytes()) for g in whole
    ]


@pytest.mark.parametrize(("tone", "rate"), SETTINGS)
def test_the_c_equals_the_python(tone, rate):
    front_end = SoundFrontEnd(tone, rate)
    rng = np.random.default_rng(tone)
    wandering = with_echo(front_end, 2 * np.sin(np.arange(5 * rate) * 9 / rate), echo=27000)
    samples = np.concatenate(
        [
            np.zeros(rate // 2),
            simulate_audio(front_end, 3, seed=tone),
            rng.choice([-32768, 32767], rate // 2),
            np.full(rate // 2, -32768),
            np.where(wandering[:rate] < 0, -32768, 32767),
            wandering,
        ]
    ).astype(np.int16)
    settings = front_end.c_settings()
    config = np.uint32([settings[key] for key in ("TONE_STEP", "BIN_STEP", "DECIMATION", "HOP")])
    files = firmware_files("sound.c", "sound.h") | {"main.c": MAIN}
    expected = [gesture.image for gesture in hear(samples, front_end)]
    assert len(expected) >= 3
    assert (
        run_sanitized(files, config.tobytes() + samples.tobytes()) == np.array(expected).tobytes()
    )
