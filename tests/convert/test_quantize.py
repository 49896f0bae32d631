from dataclasses import replace

import numpy as np
import pytest
import torch

from gesturec import InputError
from gesturec.convert.quantize import dequantize, fold_batch_norm, quantize, requantize
from gesturec.model import Conv, Dense, MaxPool, Network, Shift, Weighted
from support.networks import random_inputs, random_model

schemes = pytest.mark.parametrize("scheme", ["power-of-two", "linear"])


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def small_network(gain=1.0):
    conv = Conv(weights=normal(6, 3, 3, 2) * gain, bias=normal(6) * gain, activation="relu")
    dense = Dense(weights=normal(5, 54) / gain, bias=normal(5))
    return Network((8, 8, 2), [conv, MaxPool(size=(2, 2), stride=(2, 2)), dense])


def errors(real, integer, inputs):
    outputs = integer.run(integer.input.quantize(inputs))
    return integer.quantizations[-1].dequantize(outputs) - real.run(inputs)


def relative_error(real, integer, inputs):
    return np.linalg.norm(errors(real, integer, inputs)) / np.linalg.norm(real.run(inputs))


@schemes
@pytest.mark.parametrize("seed", range(25))
def test_any_network_stays_close_on_unseen_inputs(scheme, seed):
    source = random_model(seed).network
    real = dequantize(source)
    inputs = source.input.dequantize(random_inputs(source, 400))
    integer = quantize(real, inputs[:300], scheme, binary_input=source.binary_input)
    assert relative_error(real, integer, inputs[300:]) < 0.12


@schemes
@pytest.mark.parametrize("gain", [2.0**-33, 0.5, 1, 4, 2.0**33])
def test_the_size_of_hidden_values_does_not_matter(scheme, gain):
    real, inputs = small_network(gain), normal(200, 8, 8, 2)
    assert relative_error(real, quantize(real, inputs, scheme), inputs) < 0.03


@schemes
@pytest.mark.parametrize("dead", [slice(2), slice(None)])
@pytest.mark.parametrize("bias", [0, 3, -1e12])
def test_all_zero_filters(scheme, dead, bias):
    real, inputs = small_network(), normal(200, 8, 8, 2)
    real.layers[0].weights[dead] = 0
    real.layers[0].bias[dead] = bias
    assert relative_error(real, quantize(real, inputs, scheme), inputs) < 0.03


@schemes
def test_pruned_weights_stay_zero(scheme):
    real = small_network()
    pruned = np.abs(real.layers[2].weights) < 0.7
    real.layers[2].weights[pruned] = 0
    weights = quantize(real, normal(50, 8, 8, 2), scheme).layers[2].weights
    assert np.array_equal(weights == 0, pruned)


def test_power_of_two_has_only_shifts():
    integer = quantize(small_network(), normal(50, 8, 8, 2))
    assert all(isinstance(n.rescale, Shift) for n in integer.layers if isinstance(n, Weighted))
    assert all(q.zero_point == 0 and np.log2(q.scale) % 1 == 0 for q in integer.quantizations)


def test_one_value_just_past_a_power_of_two_does_not_cost_a_bit():
    inputs = normal(200, 8, 8, 2).clip(-3.9, 3.9)
    inputs[0, 0, 0, 0] = 4.1
    assert quantize(small_network(), inputs).input.scale == 4 / 128


def test_bias_correction_removes_the_mean_error():
    # Each small weight rounds down by 0.4 of a step, and the inputs are far from zero.
    weights = np.float32([[127] + [1.4] * 200]) / 128
    real = Network((1, 1, 201), [Dense(weights=weights, bias=np.float32([-9]))])
    inputs = 3 + normal(500, 1, 1, 201) / 4
    assert abs(errors(real, quantize(real, inputs), inputs).mean()) < 0.01


@schemes
def test_requantize_undoes_dequantize_and_follows_new_weights(scheme):
    integer = quantize(small_network(), normal(50, 8, 8, 2), scheme)
    real = dequantize(integer)
    flipped = replace(real.layers[2], weights=-real.layers[2].weights)
    again = requantize(replace(real, layers=[*real.layers[:2], flipped]), integer)
    assert np.array_equal(again.layers[0].weights, integer.layers[0].weights)
    assert np.array_equal(again.layers[0].bias, integer.layers[0].bias)
    assert np.array_equal(again.layers[2].weights, -integer.layers[2].weights)
    assert again.quantizations == integer.quantizations


def test_batch_norm_folds_as_torch_computes_it():
    layer, inputs = Dense(weights=normal(4, 6), bias=normal(4)), normal(9, 1, 1, 6)
    mean, variance, gain, offset = normal(4, 4)
    statistics = (layer.run_float(inputs)[:, 0, 0], mean, variance**2, gain, offset)
    expected = torch.nn.functional.batch_norm(*map(torch.from_numpy, statistics))
    folded = fold_batch_norm(layer, mean, variance**2, gain, offset)
    assert np.allclose(folded.run_float(inputs)[:, 0, 0], expected, atol=1e-4)


def test_values_that_are_not_finite_are_refused():
    real = small_network()
    real.layers[2].weights[0, 0] = np.nan
    with pytest.raises(InputError, match="not all finite"):
        quantize(real, normal(5, 8, 8, 2))
