import numpy as np
import pytest
import soundfile

import gesturec
from gesturec.data.sound.doppler import Movement, perform
from gesturec.model import SoundFrontEnd, load


def along_one_line(*strokes, pace=0.4):
    count = len(strokes)
    return Movement(np.outer(strokes, [1, 0]), 0.9 * pace * np.arange(count), np.full(count, pace))


MOVEMENTS = {
    "push": along_one_line(-0.15),
    "bounce": along_one_line(0.1, -0.1),
    "double tap": along_one_line(-0.06, 0.06, -0.06, 0.06, pace=0.25),
    "stranger": along_one_line(0.3, pace=0.3),
}
TAUGHT = ("bounce", "double tap", "push")


@pytest.fixture(scope="session")
def record():
    """Writes simulated performances of the named movements as one WAV file."""

    def write(path, names, seed, front_end=SoundFrontEnd()):  # noqa: B008 - frozen
        path.parent.mkdir(parents=True, exist_ok=True)
        samples = perform([MOVEMENTS[n] for n in names], front_end, np.random.default_rng(seed))
        soundfile.write(path, samples, front_end.sample_rate_hz)
        return path

    return write


@pytest.fixture(scope="session")
def sounds(tmp_path_factory, record):
    """Folders `examples` and `queries`, with two clips of each taught movement."""
    folder = tmp_path_factory.mktemp("sounds")
    for seed in range(12):
        part, name = ("examples", "queries")[seed // 6], TAUGHT[seed % 3]
        record(folder / part / name / f"ann-{seed}.wav", [name], seed)
    return folder


@pytest.fixture(scope="session")
def sound_encoder(tmp_path_factory):
    path = tmp_path_factory.mktemp("encoder") / "sound.safetensors"
    return gesturec.pretrain(None, path, tone=19000, effort=0.02).model


@pytest.fixture(scope="session")
def sound_model(sound_encoder, sounds):
    return gesturec.enroll(sound_encoder, sounds / "examples", sounds / "model.safetensors").model


@pytest.fixture(scope="session")
def stroke_encoder(tmp_path_factory):
    path = tmp_path_factory.mktemp("encoder") / "strokes.safetensors"
    return load(gesturec.pretrain(None, path, effort=0.03).model)
