"""The torch encoder against the NumPy simulator, and the surgery on its weights."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch

from gesturec.convert.quantize import dequantize, quantize
from gesturec.errors import InputError
from gesturec.learn import spaces
from gesturec.learn.modules import Encoder, initialized, weighted_layers, with_layers
from gesturec.learn.surgery import inherited, pruned
from gesturec.model import Add, AveragePool, DepthwiseConv, MaxPool, Network, Normalize
from support.lessons import SMALL_CAE, config_for

SHAPES = [(13, 9, 1), (8, 8, 3), (1, 40, 2), (12, 1, 1)]


def random_encoder(seed):
    random, rng = Random(seed), np.random.default_rng(seed)
    while True:
        try:
            plan = spaces.blueprint(spaces.space("best").sample(random), SHAPES[seed % 4], 5)
        except InputError:
            continue
        return initialized(plan, rng), rng.normal(size=(32, *plan.input_shape)).astype(np.float32)


def run(encoder, inputs):
    with torch.no_grad():
        return encoder(torch.from_numpy(inputs)).numpy()


@pytest.mark.parametrize("seed", range(24))
def test_folding_batch_norm_keeps_the_outputs(seed):
    network, inputs = random_encoder(seed)
    encoder = Encoder(network, batch_norm=True)
    with torch.no_grad():
        for values in encoder.parameters():
            values += torch.from_numpy(np.random.default_rng(seed).normal(size=values.shape))
    run(encoder.train(), inputs)
    expected = run(encoder.eval(), inputs)
    tolerance = 1e-4 * np.abs(expected).max()
    np.testing.assert_allclose(encoder.network().run(inputs), expected, atol=tolerance)


@pytest.mark.parametrize("seed", range(8))
def test_adopted_batch_norm_changes_nothing(seed):
    network, inputs = random_encoder(seed)
    encoder = Encoder(network, batch_norm=True)
    encoder.adopt(torch.from_numpy(inputs))
    np.testing.assert_allclose(run(encoder, inputs), network.run(inputs), atol=1e-4)
    np.testing.assert_allclose(encoder.network().run(inputs), network.run(inputs), atol=1e-4)


def test_the_other_operators_match_the_simulator():
    rng = np.random.default_rng(0)
    weights, bias = rng.normal(size=(4, 3, 3)).astype(np.float32), np.ones(4, np.float32)
    same = (1, 1, 1, 1)
    layers = [
        DepthwiseConv(weights=weights, bias=bias, padding=same, activation="relu6"),
        MaxPool(size=(3, 3), padding=same),
        Add(inputs=(1, 2)),
        AveragePool(size=(3, 2), stride=(2, 2), padding=(1, 0, 0, 1)),
        Normalize(),
    ]
    network = Network((6, 5, 2), layers)
    inputs = rng.normal(size=(8, 6, 5, 2)).astype(np.float32)
    np.testing.assert_allclose(run(Encoder(network), inputs), network.run(inputs), atol=1e-5)


@pytest.mark.parametrize("scheme", ["power-of-two", "linear"])
@pytest.mark.parametrize("seed", range(4))
def test_simulated_rounding_is_nearer_to_int8_than_float_is(seed, scheme):
    network, inputs = random_encoder(seed)
    integer = quantize(network, inputs, scheme)
    exact = integer.quantizations[-1].dequantize(integer.run(integer.input.quantize(inputs)))
    simulated = run(Encoder(dequantize(integer), like=integer), inputs)
    assert np.abs(simulated - exact).mean() < 0.6 * np.abs(network.run(inputs) - exact).mean()


def test_pruning_drops_the_weakest_channels():
    config, rng = config_for("best", SMALL_CAE, pruning=0.4), np.random.default_rng(0)
    narrow = spaces.blueprint(config, (13, 9, 1), 9)
    wide = initialized(spaces.blueprint(config, (13, 9, 1), 9, pruned=False), rng)
    faded = {}
    for number, layer in weighted_layers(wide).items():
        weights = layer.weights.copy()
        weights[rng.permutation(layer.channels)[narrow.layers[number].channels :]] *= 1e-6
        faded[number] = replace(layer, weights=weights)
    wide, inputs = with_layers(wide, faded), rng.random((8, 13, 9, 1))

    result = pruned(wide, narrow)

    assert result.shapes == narrow.shapes != wide.shapes
    np.testing.assert_allclose(result.run(inputs), wide.run(inputs), atol=1e-5)


def test_a_wider_child_starts_as_its_parent():
    rng = np.random.default_rng(0)
    parent, child = (
        initialized(spaces.blueprint(config_for("best", SMALL_CAE, **wider), (13, 9, 1), 9), rng)
        for wider in ({}, {"conv1_channels": 12, "conv2_channels": 24, "hidden_units": 32})
    )
    inputs = rng.random((8, 13, 9, 1))
    np.testing.assert_allclose(inherited(child, parent).run(inputs), parent.run(inputs), atol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_any_network_can_inherit_from_any_other(seed):
    (child, inputs), (parent, _) = random_encoder(seed), random_encoder(seed + 100)
    heir = inherited(child, parent)
    assert heir.shapes == child.shapes
    assert np.isfinite(heir.run(inputs)).all()
