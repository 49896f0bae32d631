import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from gesturec import InputError
from gesturec.limits import Limits
from gesturec.model import digest, encoder_digest, file, load, save
from support.networks import gesture_model, random_inputs, random_model


def test_models_come_back_byte_for_byte(tmp_path):
    for seed in range(40):
        model = replace(random_model(seed), limits=Limits(ram_bytes=2690, latency_ms=0.55))
        path = save(model, tmp_path / "model.safetensors")
        loaded = load(tmp_path)
        inputs = random_inputs(model.network, 4)
        assert np.array_equal(loaded.network.run(inputs), model.network.run(inputs))
        assert (digest(loaded), loaded.limits) == (digest(model), model.limits)
        assert file.to_bytes(loaded) == path.read_bytes()


def test_names_change_the_digest_but_not_the_encoders():
    model = gesture_model()
    renamed = replace(model, classifier=replace(model.classifier, names=tuple("abcdefghi")))
    assert digest(renamed) != digest(model)
    assert encoder_digest(renamed) == encoder_digest(model) != encoder_digest(gesture_model(1))


def test_any_flipped_or_cut_byte_is_noticed(tmp_path):
    model, path = random_model(3), tmp_path / "model"
    whole, rng = file.to_bytes(model), np.random.default_rng(0)
    for position in rng.integers(len(whole), size=150):
        flipped = bytearray(whole)
        flipped[position] ^= 1 << rng.integers(8)
        for content in flipped, whole[:position]:
            path.write_bytes(content)
            with pytest.raises(InputError, match=r"damaged|version"):
                load(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda graph: graph["network"]["layers"][0].update(type="Popen"),
        lambda graph: graph["network"]["layers"][0].update(stride=[1]),
        lambda graph: graph["network"]["layers"][0].update(activation="exec"),
        lambda graph: graph["network"]["layers"][0].pop("weights"),
        lambda graph: graph["network"].update(input_shape=[10**9, 9, 1]),
        lambda graph: graph["classifier"].update(names=[1] * 9),
        lambda graph: graph.update(extra=1),
    ],
)
def test_a_wrong_graph_with_a_right_checksum_is_refused(tmp_path, change):
    path = save(gesture_model(), tmp_path / "model")
    arrays = safetensors.numpy.load_file(path)
    with safetensors.safe_open(path, "numpy") as stored:
        header = json.loads(stored.metadata()["gesturec"])
    change(header["model"])
    header["sha256"] = file._checksum(header["model"], arrays)
    safetensors.numpy.save_file(arrays, path, {"gesturec": json.dumps(header)})
    with pytest.raises(InputError, match="damaged"):
        load(path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    safetensors.numpy.save_file({}, tmp_path / "model", {"gesturec": '{"version": 2}'})
    with pytest.raises(InputError, match=r"version 2.*upgrade"):
        load(tmp_path / "model")


def test_saving_replaces_a_model_but_no_other_file(tmp_path):
    (tmp_path / "gestures.csv").write_text("sample,x,y")
    with pytest.raises(InputError, match="not a model file"):
        save(gesture_model(), tmp_path / "gestures.csv")
    assert (tmp_path / "gestures.csv").read_text() == "sample,x,y"
    for seed in 0, 1:
        assert digest(load(save(gesture_model(seed), tmp_path / "m"))) == digest(
            gesture_model(seed)
        )
