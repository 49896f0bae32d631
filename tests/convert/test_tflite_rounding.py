"""Single operators with random scales, against TFLite's reference kernels."""

import numpy as np
import pytest

import gesturec
from gesturec.convert.readers import tflite_arithmetic
from gesturec.convert.writers.tflite_file import File
from gesturec.model import Multiplier, Quantization
from gesturec.model.arithmetic import round_half_away
from support.foreign import imported, run_tflite

EVERY_VALUE = np.arange(-128, 128).astype(np.int8)
seeds = pytest.mark.parametrize("seed", range(6))


def random_form(rng, scale=0.05):
    zero_point = rng.choice([-128, rng.integers(-100, 100)])
    return Quantization(float(np.float32(rng.uniform(0.5, 1) * scale)), int(zero_point))


def check(file, first, last, stored, folder):
    path = folder / "model.tflite"
    path.write_bytes(file.finish(first, last, {}))
    result, model = imported(path, folder, board="mps2-an386")
    outputs = gesturec.predict(model, first.form.dequantize(stored)).outputs
    assert result.numbers == "kept"
    assert np.array_equal(outputs, run_tflite(path, stored))
    return result


@seeds
@pytest.mark.parametrize("kind", ["ADD", "SUB", "MUL"])
@pytest.mark.parametrize("search", [True, False])
def test_arithmetic_with_a_constant(kind, search, seed, tmp_path, monkeypatch):
    if not search:
        monkeypatch.setattr(tflite_arithmetic, "_fit_line", lambda *arguments: None)
    rng, file = np.random.default_rng(seed), File()
    first, other = file.computed((1, 2, 12), random_form(rng)), random_form(rng, 0.005)
    values = rng.integers(-128, 128, 12, np.int8)
    constant = file.constant(values, np.array([other.scale]), zero_point=other.zero_point)
    options = f"{kind.title()}Options"
    last = file.operator(kind, [first.number, constant], first.shape, random_form(rng), options)
    check(file, first, last, np.tile(EVERY_VALUE[:, None, None], (2, 12)), tmp_path)


@seeds
@pytest.mark.parametrize("kind", ["RELU", "RELU6", "QUANTIZE"])
def test_a_change_of_scale_after_a_mean(kind, seed, tmp_path):
    rng, file = np.random.default_rng(seed), File()
    first = file.computed((1, 2, 2, 8), random_form(rng))
    window = dict.fromkeys(("StrideH", "StrideW", "FilterHeight", "FilterWidth"), 2)
    shape = (1, 1, 1, 8)
    mean = file.operator(
        "AVERAGE_POOL_2D", [first.number], shape, first.form, "Pool2DOptions", **window
    )
    last = file.operator(kind, [mean.number], shape, random_form(rng))
    check(file, first, last, rng.integers(-128, 128, (200, 2, 2, 8), np.int8), tmp_path)


@seeds
@pytest.mark.parametrize("same_form", [True, False])
def test_mean(same_form, seed, tmp_path):
    rng, file = np.random.default_rng(seed), File()
    first = file.computed((1, seed + 1, 3, 16), random_form(rng))
    axes = file.constant(np.array([1, 2], np.int32))
    form = first.form if same_form else random_form(rng, 0.03)
    last = file.operator("MEAN", [first.number, axes], (1, 16), form, "ReducerOptions")
    check(file, first, last, rng.integers(-128, 128, (200, *first.shape[1:]), np.int8), tmp_path)


def test_fully_connected_where_31_bits_of_its_factor_are_not_enough(tmp_path):
    rng, file = np.random.default_rng(0), File()
    first, output = file.computed((1, 1), random_form(rng)), Quantization(0.0625)
    scales = rng.uniform(1e-4, 2e-4, 2000).astype(np.float32).astype(np.float64)
    factors = first.form.scale * scales / output.scale
    sums = np.rint((EVERY_VALUE[1:, None] - 0.5) / factors).astype(np.int32)
    wrong = Multiplier.of(factors, "once").apply(sums) != round_half_away(sums * factors)
    rows, channels = np.nonzero(wrong)
    assert len(channels) > 5
    weights = file.constant(np.ones((len(channels), 1), np.int8), scales[channels])
    bias = file.constant(sums[rows, channels], scales[channels] * first.form.scale)
    inputs, shape = [first.number, weights, bias], (1, len(channels))
    last = file.operator("FULLY_CONNECTED", inputs, shape, output, "FullyConnectedOptions")
    check(file, first, last, EVERY_VALUE[:, None], tmp_path)
