import json
from dataclasses import replace

import numpy as np
import onnx
import pytest

import gesturec
from gesturec import InputError
from gesturec.convert.quantize import dequantize, quantize
from gesturec.data import simulate_strokes
from gesturec.model import ArrayFrontEnd, AveragePool, Model, Normalize
from support.foreign import imported, normal, run_onnx, run_tflite
from support.foreign_torch import build
from support.networks import Builder, gesture_model, random_inputs, random_model


def quantized(model, scheme):
    """The model with scales as the quantizer makes them, real inputs, and its outputs."""
    source = model.network
    real = source.input.dequantize(random_inputs(source, 100))
    network = quantize(dequantize(source), real, scheme, binary_input=source.binary_input)
    stored = network.input.quantize(real)
    return Model(model.front_end, network), stored, network.run(stored)


def has(model, condition):
    return any(map(condition, model.network.layers))


def differences(outputs, expected):
    return np.abs(outputs.astype(int) - expected)


MODELS = [m for m in map(random_model, range(40)) if not has(m, lambda n: isinstance(n, Normalize))]
FOR_TFLITE = [
    m for m in MODELS if not has(m, lambda n: isinstance(n, AveragePool) and any(n.padding))
]


@pytest.mark.parametrize("source", MODELS)
def test_onnx_gives_the_bits_of_a_power_of_two_model(source, tmp_path):
    model, stored, expected = quantized(source, "power-of-two")
    path = gesturec.export(model, tmp_path / "model.onnx").file
    onnx.checker.check_model(path, full_check=True)
    real = model.network.input.dequantize(stored)
    assert np.array_equal(run_onnx(path, real), expected)
    assert np.array_equal(gesturec.predict(imported(path, tmp_path)[1], real).outputs, expected)


def test_onnx_is_within_a_step_of_a_linear_model(tmp_path):
    model, stored, expected = quantized(gesture_model(), "linear")
    path = gesturec.export(model, tmp_path / "model.onnx").file
    wrong = differences(run_onnx(path, model.network.input.dequantize(stored)), expected)
    assert wrong.max() <= 1 and wrong.mean() < 0.01


@pytest.mark.parametrize("scheme", ["power-of-two", "linear"])
@pytest.mark.parametrize("source", FOR_TFLITE)
def test_tflite_reference_kernels_give_our_bits(source, scheme, tmp_path):
    model, stored, expected = quantized(source, scheme)
    path = gesturec.export(model, tmp_path / "model.tflite").file
    assert np.array_equal(run_tflite(path, stored), expected)
    real = model.network.input.dequantize(stored)
    assert np.array_equal(gesturec.predict(imported(path, tmp_path)[1], real).outputs, expected)


@pytest.mark.parametrize("kernels", ["AUTO", "BUILTIN_WITHOUT_DEFAULT_DELEGATES"])
def test_a_gesture_model_is_exact_under_the_other_kernels_too(kernels, tmp_path):
    model, stored, expected = quantized(gesture_model(), "power-of-two")
    path = gesturec.export(model, tmp_path / "model.tflite").file
    assert np.array_equal(run_tflite(path, stored, kernels), expected)


def test_a_normalized_vector_is_within_a_step(tmp_path):
    network = Builder((1, 1, 20)).dense(16).add(Normalize()).network
    model, stored, expected = quantized(Model(ArrayFrontEnd((1, 1, 20)), network), "power-of-two")
    files = [gesturec.export(model, tmp_path / f"m.{kind}").file for kind in ("onnx", "tflite")]
    assert (
        differences(run_onnx(files[0], model.network.input.dequantize(stored)), expected).max() <= 1
    )
    assert differences(run_tflite(files[1], stored), expected).max() <= 1


def test_files_take_inputs_in_the_layout_of_the_imported_model(tmp_path):
    shape, module = build("flatten order")
    inputs = normal(50, shape)
    model = imported(module, tmp_path, inputs, quantization="power-of-two")[1]
    expected = gesturec.predict(model, inputs).outputs
    assert np.array_equal(
        run_onnx(gesturec.export(model, tmp_path / "m.onnx").file, inputs), expected
    )
    result = gesturec.export(model, tmp_path / "m.tflite")
    assert result.input_shape == shape
    assert np.array_equal(run_tflite(result.file, result.input.quantize(inputs)), expected)


def test_the_prototypes_travel_as_metadata(tmp_path):
    model = gesture_model()
    (entry,) = onnx.load(gesturec.export(model, tmp_path / "m.ONNX").file).metadata_props
    assert json.loads(entry.value)["prototypes"] == model.classifier.prototypes.tolist()


@pytest.mark.parametrize("suffix", [".onnx", ".tflite"])
def test_a_gesture_model_comes_back_with_its_classes_and_rejections(suffix, tmp_path):
    model, strokes = gesture_model(), simulate_strokes(100, 5, seed=0)
    again = imported(gesturec.export(model, tmp_path / f"m{suffix}").file, tmp_path, strokes)[1]
    expected = gesturec.predict(model, strokes).predictions
    assert None in expected and len(set(expected)) > 2
    assert gesturec.predict(again, strokes).predictions == expected


def test_what_cannot_be_written_is_refused(tmp_path):
    model = gesture_model()
    with pytest.raises(InputError, match=r"\.onnx or \.tflite"):
        gesturec.export(model, tmp_path / "model.pb")
    lopsided = replace(model.network, layers=[AveragePool(size=(2, 2), padding=(1, 0, 1, 0))])
    with pytest.raises(InputError, match="export to ONNX"):
        gesturec.export(Model(model.front_end, lopsided), tmp_path / "model.tflite")
    assert not list(tmp_path.iterdir())
