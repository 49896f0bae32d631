"""`enroll` and `listen` on simulated sound, from files and from a stand-in sound card."""

import sys
import types
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import gesturec
from gesturec import InputError, MissingTool
from gesturec.data import read
from gesturec.model import SoundFrontEnd, encoder_digest, load
from support import programs

SEQUENCE = ["push", "double tap", "stranger", "bounce", "push"]
NAMES = [None if name == "stranger" else name for name in SEQUENCE]


def test_two_examples_teach_a_sound_gesture(sound_model, sounds):
    queries = read(sounds / "queries")
    assert gesturec.predict(sound_model, queries).predictions == list(queries.labels)


def test_adaptation_changes_only_the_last_weights_and_only_once(
    sound_encoder, sound_model, sounds, tmp_path
):
    before, after = load(sound_encoder), load(sound_model)
    changed = [
        (old.weights != new.weights).any()
        for old, new in zip(before.network.layers, after.network.layers, strict=True)
        if hasattr(old, "weights")
    ]
    assert changed == [False] * (len(changed) - 1) + [True]
    inputs = read(sounds / "queries").inputs(after.front_end, after.front_end.shape)
    integers = after.network.run(after.quantize_inputs(inputs))
    assert np.abs(integers / 127 - after.reference.network.run(inputs)).max() < 0.06

    for model, options in ((after, {}), (before, {"no_adapt": True})):
        done = gesturec.enroll(model, sounds / "queries", tmp_path / "model", **options)
        assert not done.adapted
        assert encoder_digest(load(done.model)) == encoder_digest(model)


def test_real_sound_joins_the_simulated_in_pretraining(sounds, tmp_path):
    done = gesturec.pretrain(sounds / "examples", tmp_path / "model", effort=5e-4, rate=48000)
    assert (done.gestures, load(done.model).front_end) == (6, SoundFrontEnd(19000, 48000))


def test_an_encoder_serves_another_tone(sound_encoder, record, tmp_path):
    other = SoundFrontEnd(22000, 48000)
    for name in ("push", "bounce"):
        record(tmp_path / "examples" / name / "ann-0.wav", [name], 0, other)
    with pytest.raises(InputError, match="give --tone 22000"):
        gesturec.enroll(sound_encoder, tmp_path / "examples", tmp_path / "model")
    done = gesturec.enroll(sound_encoder, tmp_path / "examples", tmp_path / "model", tone=22000)
    assert load(done.model).front_end == other
    heard = gesturec.listen(done.model, record(tmp_path / "long.wav", ["bounce", "push"], 9, other))
    assert [gesture.name for gesture in heard.gestures] == ["bounce", "push"]


def test_an_example_without_motion_is_refused(sound_encoder, record, tmp_path):
    (tmp_path / "still").mkdir()
    tone = 0.1 * np.sin(2 * np.pi * 19000 / 44100 * np.arange(44100))
    soundfile.write(tmp_path / "still" / "ann-0.wav", tone, 44100)
    with pytest.raises(InputError, match=r"ann-0\.wav: no gesture is heard"):
        gesturec.enroll(sound_encoder, tmp_path, tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_listen_names_the_gestures_of_a_long_file_in_order(sound_model, record, tmp_path):
    path = record(tmp_path / "long.wav", SEQUENCE, 20)
    heard = programs.gesturec_json("listen", sound_model, path)
    assert [gesture["name"] for gesture in heard["gestures"]] == NAMES
    times = [gesture[edge] for gesture in heard["gestures"] for edge in ("start", "end")]
    assert times == sorted(times)
    assert heard["seconds"] == soundfile.info(path).duration
    assert gesturec.listen(sound_model, path, seconds=1.5).seconds == 1.5


@pytest.mark.parametrize(
    ("level", "seconds", "message"),
    [(0, 5, "silent"), (0.01, 5, "no tone"), (9, 5, "clipped"), (0.01, 0, "too short")],
)
def test_listen_refuses_a_file_with_no_usable_second(
    sound_model, tmp_path, level, seconds, message
):
    noise = np.random.default_rng(0).normal(0, level, seconds * 44100).clip(-1, 1)
    soundfile.write(tmp_path / "long.wav", noise, 44100)
    with pytest.raises(InputError, match=message):
        gesturec.listen(sound_model, tmp_path / "long.wav")


def test_listen_needs_a_taught_sound_model(sound_encoder, stroke_encoder):
    with pytest.raises(InputError, match="gesturec enroll"):
        gesturec.listen(sound_encoder, "unused.wav")
    with pytest.raises(InputError, match="does not take sound"):
        gesturec.listen(stroke_encoder, "unused.wav")


class SoundCard:
    """Stands in for `sounddevice.Stream`: the microphone hears `room`, and `played` is kept."""

    def __init__(self, room):
        self.room, self.played = np.float32(room)[:, None], np.zeros((len(room), 1), np.float32)

    def __call__(self, samplerate, blocksize, device, channels, dtype, callback):
        if device == "absent":
            raise ValueError("No input device matching 'absent'")
        self.size, self.callback = blocksize, callback
        return self

    def __enter__(self):
        for start in range(0, len(self.room) - self.size, self.size):
            block = slice(start, start + self.size)
            self.callback(self.room[block], self.played[block], self.size, None, None)

    def __exit__(self, *_):
        pass


@pytest.fixture
def plug_in(monkeypatch):
    def install(room):
        module = types.SimpleNamespace(Stream=SoundCard(room), PortAudioError=BrokenPipeError)
        monkeypatch.setitem(sys.modules, "sounddevice", module)
        return module.Stream

    return install


def test_listen_plays_a_pure_tone_and_names_gestures_live(sound_model, record, plug_in, tmp_path):
    room = soundfile.read(record(tmp_path / "long.wav", SEQUENCE, 20))[0]
    card, live = plug_in(room), []
    gesturec.listen(sound_model, seconds=len(room) / 44100 - 0.1, on_gesture=live.append)
    assert [gesture.name for gesture in live] == NAMES
    spectrum = np.abs(np.fft.rfft(card.played[44100:88200, 0])) / 22050
    assert spectrum[19000] == pytest.approx(0.2, abs=1e-4)
    assert np.delete(spectrum, 19000).max() < 1e-5


def test_a_muted_speaker_or_a_missing_card_is_named(sound_model, plug_in, monkeypatch):
    plug_in(np.random.default_rng(0).normal(0, 0.01, 6 * 44100))
    with pytest.raises(InputError, match="no tone at 19000 Hz"):
        gesturec.listen(sound_model)
    with pytest.raises(MissingTool, match="--device"):
        gesturec.listen(sound_model, device="absent")
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    with pytest.raises(MissingTool, match=r"\[audio\]"):
        gesturec.listen(sound_model)


def test_a_rate_beyond_the_chip_is_refused_when_generating(sound_model, tmp_path):
    model = replace(load(sound_model), front_end=SoundFrontEnd(19000, 192_000))
    with pytest.raises(InputError, match="lower --rate"):
        gesturec.generate(model, tmp_path)
