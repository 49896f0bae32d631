import json
import zipfile
from functools import cache

import h5py
import keras
import numpy as np
import pytest

import gesturec
from gesturec import InputError
from support import foreign_keras
from support.foreign import check_float_import, imported, normal, run_tflite
from support.foreign_keras import MODELS, randomized, save_tflite

L = keras.layers
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")


@cache
def example(name):
    model = foreign_keras.build(keras, name)
    inputs = normal(100, model.input_shape[1:])
    return model, inputs, np.asarray(model(inputs))


def dense_model(*layers):
    return randomized(keras.Sequential([keras.Input((6,)), L.Dense(5, name="first"), *layers]))


def saved(model, path):
    model.save(path)
    return path


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_keras_keeps_its_outputs(name, suffix, tmp_path):
    model, inputs, expected = example(name)
    check_float_import(saved(model, tmp_path / f"model{suffix}"), tmp_path, inputs, expected)


def test_keras_2_wiring_and_weight_names(tmp_path):
    def layer(kind, name, *sources, **config):
        calls = [[[source, 0, 0, {}] for source in sources]] if sources else []
        return {
            "class_name": kind,
            "name": name,
            "config": {"name": name, **config},
            "inbound_nodes": calls,
        }

    layers = [
        layer("InputLayer", "x", batch_input_shape=[None, 4]),
        layer("Dense", "dense", "x", activation="relu", use_bias=False),
        layer("Add", "sum", "x", "dense"),
    ]
    wiring = {"layers": layers, "input_layers": [["x", 0, 0]], "output_layers": [["sum", 0, 0]]}
    kernel, inputs = normal(4, (4,)), normal(50, (4,), seed=1)
    with h5py.File(tmp_path / "old.hdf5", "w") as file:
        file.attrs["model_config"] = np.bytes_(
            json.dumps({"class_name": "Model", "config": wiring})
        )
        file["model_weights/dense/dense/kernel:0"] = kernel
        file["model_weights/dense"].attrs["weight_names"] = np.array([b"dense/kernel:0"])
    check_float_import(
        tmp_path / "old.hdf5", tmp_path, inputs, inputs + np.maximum(inputs @ kernel, 0)
    )


def test_outputs_are_the_values_before_the_softmax(tmp_path):
    model, inputs = dense_model(L.Softmax()), normal(50, (6,))
    path = saved(model, tmp_path / "model.keras")
    result = check_float_import(path, tmp_path, inputs, model.layers[0](inputs))
    names = gesturec.predict(result.model, inputs).predictions
    assert np.mean(np.array(names, int) == np.argmax(model(inputs), axis=1)) >= 0.96


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_lambda_layer_is_refused_and_never_run(suffix, tmp_path, capfd):
    model = dense_model(L.Lambda(lambda x: print("it ran") or x, (5,), name="mine"))
    path = saved(model, tmp_path / f"model{suffix}")
    capfd.readouterr()
    with pytest.raises(InputError, match="Lambda 'mine' at position 1"):
        imported(path, tmp_path, normal(5, (6,)))
    assert "it ran" not in capfd.readouterr().out


def test_an_unsupported_activation_is_named(tmp_path):
    path = saved(dense_model(L.Dense(3, "tanh", name="head")), tmp_path / "model.keras")
    with pytest.raises(InputError, match=r"Dense 'head' at position 1 .* 'tanh'"):
        imported(path, tmp_path, normal(5, (6,)))


@pytest.mark.parametrize("way", ["link", "raw storage", "virtual"])
def test_hdf5_cannot_lead_to_another_file(way, tmp_path):
    path, other = saved(dense_model(), tmp_path / "model.h5"), str(tmp_path / "other.h5")
    with h5py.File(other, "w") as file:
        file["values"] = np.ones((6, 5), np.float32)
    with h5py.File(path, "a") as file:
        group = file["model_weights/first"]
        name = group.attrs["weight_names"][0]
        del group[name]
        if way == "link":
            group[name] = h5py.ExternalLink(other, "values")
        elif way == "raw storage":
            group.create_dataset(name, (6, 5), np.float32, external=[(other, 0, 120)])
        else:
            layout = h5py.VirtualLayout((6, 5), np.float32)
            layout[:] = h5py.VirtualSource(other, "values", (6, 5))
            group.create_virtual_dataset(name, layout)
    with pytest.raises(InputError, match="other files"):
        imported(path, tmp_path, normal(5, (6,)))


def test_weights_alone_and_checkpoints_are_explained(tmp_path):
    dense_model().save_weights(tmp_path / "only.weights.h5")
    with pytest.raises(InputError, match="weights but no model"):
        imported(tmp_path / "only.weights.h5", tmp_path)
    with zipfile.ZipFile(tmp_path / "model.bin", "w") as archive:
        archive.writestr("archive/data.pkl", b"")
    with pytest.raises(InputError, match="PyTorch checkpoint"):
        imported(tmp_path / "model.bin", tmp_path)


@pytest.mark.parametrize("name", ["image", "series"])
def test_float_tflite_keeps_its_outputs(name, tmp_path):
    model, inputs, expected = example(name)
    check_float_import(save_tflite(model, tmp_path / "model.tflite"), tmp_path, inputs, expected)


def test_hybrid_tflite_is_calibrated_from_its_int8_weights(tmp_path):
    model, inputs = dense_model(L.Dense(300, "relu"), L.Dense(8)), normal(50, (6,))
    path = save_tflite(model, tmp_path / "model.tflite", optimize=True)
    assert path.stat().st_size < 4 * model.count_params() / 1.5
    result, ours = imported(path, tmp_path, inputs)
    expected = np.asarray(model(inputs))
    assert result.numbers == "calibrated"
    np.testing.assert_allclose(ours.reference.network.run(inputs), expected, atol=0.02)


def check_same_bits(path, folder, typical):
    result, model = imported(path, folder)
    form = model.network.input
    noise = np.random.default_rng(0).integers(-128, 128, (500, *typical.shape[1:]), np.int8)
    stored = np.concatenate([form.quantize(typical), noise])
    expected = run_tflite(path, stored, before_softmax=True)
    assert result.numbers == "kept" and len(np.unique(expected)) > 30
    assert np.array_equal(gesturec.predict(model, form.dequantize(stored)).outputs, expected)
    return model, stored, expected


@pytest.mark.parametrize("name", ["image", "series", "residual"])
def test_int8_tflite_gives_the_bits_of_the_reference_kernels(name, tmp_path):
    source, inputs, _ = example(name)
    path = save_tflite(source, tmp_path / "model.tflite", inputs)
    model, stored, expected = check_same_bits(path, tmp_path, inputs)
    again = gesturec.export(model, tmp_path / "again.tflite").file
    assert np.array_equal(run_tflite(again, stored), expected)


def test_int8_tflite_with_one_weight_scale_and_a_softmax(tmp_path):
    model, inputs = dense_model(L.ReLU(), L.Dense(4, "softmax")), normal(100, (6,))
    path = save_tflite(model, tmp_path / "m.tflite", inputs, _experimental_disable_per_channel=True)
    assert check_same_bits(path, tmp_path, inputs)[0].classifier.names == ("0", "1", "2", "3")


def test_a_class_of_the_users_does_not_pass_for_one_of_keras(tmp_path):
    class ReLU(keras.Layer):
        def call(self, x):
            return -x

    path = saved(dense_model(ReLU()), tmp_path / "model.keras")
    with pytest.raises(InputError, match=r"unsupported operator \S+\.ReLU"):
        imported(path, tmp_path, normal(5, (6,)))
