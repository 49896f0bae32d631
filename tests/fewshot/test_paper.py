"""The paper's recipe, from random starting weights: nothing is downloaded."""

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image
from scipy import signal

import gesturec
from gesturec import InputError
from gesturec.data import read
from gesturec.data.sound import read_wav
from gesturec.data.sound.paper import PaperStream, clip_picture
from gesturec.learn.fewshot.paper.file import Design, load_if_paper
from gesturec.learn.fewshot.paper.network import PreGesNet, ResNet
from gesturec.learn.fewshot.paper.training import learn_to_adapt, people_with_tasks, start_from
from gesturec.model import SoundFrontEnd

SMALL = {"recipe": "paper", "depth": 10, "picture_size": 32, "effort": 0.005}


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "resnet.safetensors"
    torch.manual_seed(0)
    safetensors.torch.save_file(ResNet(10).state_dict(), path)
    return path


@pytest.fixture(scope="module")
def model(weights, sounds):
    path = weights.with_name("paper.safetensors")
    gesturec.pretrain(sounds / "examples", path, weights=weights, **SMALL)
    assert gesturec.enroll(path, sounds / "examples", path).adapted
    return path


def test_the_spectrogram_is_the_papers(sounds):
    samples = read_wav(next(sounds.glob("examples/bounce/*"))).samples
    stopped = signal.butter(3, [18985, 19015], "bandstop", fs=44100, output="sos")
    filtered = signal.sosfilt(stopped, samples / 32768)
    frequencies, _, power = signal.spectrogram(
        filtered, 44100, np.hamming(8192), noverlap=7168, scaling="spectrum"
    )
    expected = 10 * np.log10(2 * power[(frequencies >= 18700) & (frequencies <= 19300)].T)
    stream = PaperStream(SoundFrontEnd())
    frames = np.concatenate([stream.spectra(piece) for piece in np.array_split(samples, 30)])
    # The oracle's filter starts from rest, and rings at first.
    assert np.abs(frames - expected)[15:].max() < 0.1
    assert frames[0].max() < expected[0].max() - 3


@pytest.mark.parametrize(("tone", "rate"), [(19000, 44100), (16000, 48000)])
def test_a_push_lies_above_the_tone_at_any_rate(record, tmp_path, tone, rate):
    picture = clip_picture(record(tmp_path / "a.wav", ["push"], 2, SoundFrontEnd(tone, rate)), tone)
    assert 10 <= picture.shape[1] <= 30
    assert 0.2 < picture.mean(axis=1).argmax() / len(picture) < 0.48


@pytest.mark.parametrize(("depth", "count"), [(10, 4_905_792), (18, 11_176_512), (34, 21_284_672)])
def test_the_resnets_have_their_known_sizes(depth, count):
    with torch.device("meta"):
        assert sum(values.numel() for values in ResNet(depth).parameters()) == count


def test_blocks_that_the_starting_weights_lack_change_nothing(weights):
    small, deep, images = ResNet(10).eval(), ResNet(18).eval(), torch.randn(2, 3, 32, 32)
    for resnet in (small, deep):
        start_from(resnet, weights)
    assert torch.equal(small(images), deep(images))


def test_episodes_train_film_alone_and_the_order_of_examples_is_nothing_to_it(sounds):
    dataset, rng = read(sounds / "examples"), np.random.default_rng(0)
    network, pictures = PreGesNet(Design(10, 32)), rng.integers(256, size=(6, 32, 32), dtype="u1")
    before = {name: values.clone() for name, values in network.state_dict().items()}
    learn_to_adapt(network, pictures, people_with_tasks(dataset), 2, rng)
    after = network.state_dict()
    assert all(torch.equal(before[n], after[n]) == n.startswith("resnet") for n in before)

    batch = torch.from_numpy(pictures)[..., None].expand(-1, -1, -1, 3)
    summary = network.summarize(batch)
    assert torch.allclose(summary, network.summarize(batch.flip(0)), atol=1e-6)
    assert not torch.equal(network(batch, network.film(summary)), network(batch))


def test_predict_and_listen_meet_the_enrolled_example_again(model, sounds, record, tmp_path):
    examples = read(sounds / "queries").select([0, 2, 4])
    taught = gesturec.enroll(model, examples, tmp_path / "model").model
    predicted = gesturec.predict(taught, examples)
    assert predicted.predictions == list(examples.labels)
    assert np.allclose(predicted.outputs, load_if_paper(taught).task.prototypes, atol=1e-4)
    for path, label in zip(examples.sounds, examples.labels, strict=True):
        assert label in [gesture.name for gesture in gesturec.listen(taught, path).gestures]
    long = record(tmp_path / "long.wav", ["bounce", "push", "bounce"], 7)
    assert len(gesturec.listen(taught, long).gestures) == 3


def test_it_learns_from_pictures_without_film_and_with_l2(weights, tmp_path):
    for label, colour in (("warm", (200, 90, 0)), ("cold", (0, 90, 200))):
        (tmp_path / "set" / label).mkdir(parents=True)
        for n in range(2):
            Image.new("RGB", (50 + n, 40), colour).save(tmp_path / "set" / label / f"p1-s2-{n}.png")
    path, options = tmp_path / "model", {"no_film": True, "metric": "l2", "weights": weights}
    gesturec.pretrain(tmp_path / "set", path, **options, **SMALL)
    assert not gesturec.enroll(path, tmp_path / "set", path).adapted
    assert load_if_paper(path).design == Design(10, 32, film=False, metric="l2")
    assert gesturec.predict(path, tmp_path / "set").predictions == ["cold"] * 2 + ["warm"] * 2


def test_chip_commands_refuse_it(model, sounds, tmp_path):
    with pytest.raises(InputError, match="--recipe paper"):
        gesturec.generate(model, tmp_path)
    with pytest.raises(InputError, match="--recipe paper"):
        gesturec.enroll(model, sounds / "examples", port="loop://")


def test_unusable_data_and_weights_are_refused(model, sounds, tmp_path):
    with pytest.raises(InputError, match="two examples each of two gestures"):
        gesturec.pretrain(read(sounds / "examples").select([0, 2, 4]), tmp_path / "a", **SMALL)
    for weights in (model, tmp_path / "absent"):
        with pytest.raises(InputError, match="ResNet"):
            gesturec.pretrain(sounds / "examples", tmp_path / "a", weights=weights, **SMALL)
