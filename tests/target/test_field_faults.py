"""The faults that users of other embedded inference tools report, on both back ends."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest

from gesturec.codegen import generate_c
from gesturec.model import (
    AveragePool,
    Conv,
    Dense,
    MaxPool,
    Multiplier,
    Network,
    Quantization,
    Shift,
)
from gesturec.target.bare import BareProgram
from support.host_c import host_program, pointer
from support.networks import Builder, gesture_model, random_inputs, random_model
from support.targets import BACKENDS, TARGETS, assert_matches_simulator, deployment_for, model_of

pytestmark = pytest.mark.parametrize("backend", BACKENDS)
one_of_each_core = pytest.mark.parametrize("target", ["host", "m4-gcc", "m0-gcc"])

EVERY_VALUE = np.arange(-128, 128, dtype=np.int8).reshape(-1, 1, 1, 1)
RATIOS = (4, 1, 1 / 2, 1 / 4, 3 / 8, 3 / 64, 0.0137, 2**-31, 2**-33)


@pytest.mark.parametrize("seed", range(12))
def test_random_networks_agree_on_every_core_and_compiler(backend, seed):
    model = random_model(1000 + seed)
    inputs = random_inputs(model.network, 6, seed)
    for target in ("host", TARGETS[1 + seed % 3]):
        assert_matches_simulator(model, inputs, backend, target, offset=seed % 4)


@pytest.mark.parametrize("linear", [False, True])
def test_every_layer_is_exact_on_ten_thousand_inputs(backend, linear):
    builder = Builder((5, 4, 2), linear=linear).conv(4, padding=(1, 1, 1, 1), activation="relu")
    builder.residual().depthwise(size=(2, 2)).add(AveragePool(size=(2, 2))).dense(7).dense(3)
    network, deployment = builder.network, deployment_for(backend, "host")
    program = generate_c(model_of(network), deployment)
    encode_steps = host_program(program).gesture_encode_steps
    inputs = random_inputs(network, 10_000)
    tensors = network.trace(inputs)
    work = np.zeros(program.work_bytes, np.int8)
    place, start = pointer(work), inputs.ctypes.data
    for count, step in enumerate(program.steps, 1):
        results = np.zeros_like(tensors[step.tensor])
        for n in range(len(inputs)):
            encode_steps(ctypes.c_void_p(start + n * network.input_size), place, count)
            results[n] = step.decode(work)
        np.testing.assert_array_equal(results, tensors[step.tensor], step.symbol)


@pytest.mark.parametrize(
    ("rescale", "target"),
    [
        *((Shift(bits), "m4-gcc") for bits in (-2, 0, 1, 2, 31)),
        *((Multiplier.of(RATIOS, way), t) for way in ("once", "twice") for t in TARGETS[1::2]),
        (Multiplier.of(0.0137, "once"), "host"),
    ],
)
@pytest.mark.parametrize("kind", [Dense, Conv])
def test_ties_of_both_signs_at_extreme_scales(backend, kind, rescale, target):
    weights = np.array([1, 1, 1, -1, 3, 127, -127, 127, 0], np.int8)
    layer = kind(
        weights=weights.reshape(-1, *[1] * (kind.rank - 1)),
        bias=np.array([0, 1, 0, 0, 4, 32, 7, -(2**20), 5], np.int32),
        rescale=rescale,
        output=Quantization(1, 0 if isinstance(rescale, Shift) else 3),
    )
    model = model_of(Network((1, 1, 1), [layer], Quantization()))
    assert_matches_simulator(model, EVERY_VALUE, backend, target)


def test_flattening_follows_rows_then_columns_then_channels(backend):
    builder = Builder((2, 3, 5)).conv(5, (1, 2))
    order = np.random.default_rng(0).permutation(20)
    picker = Dense(
        weights=np.eye(20, dtype=np.int8)[order],
        bias=np.zeros(20, np.int32),
        rescale=Shift(0),
        output=Quantization(),
    )
    inputs, before = random_inputs(builder.network, 4), builder.network
    model = model_of(builder.add(picker).network)
    np.testing.assert_array_equal(model.network.run(inputs), before.run(inputs)[:, order])
    assert_matches_simulator(model, inputs, backend, "m4-gcc")


@one_of_each_core
@pytest.mark.parametrize("stride", [1, 2])
def test_impulses_at_the_edges_meet_the_right_padding(backend, stride, target):
    builder = Builder((7, 8, 1), binary=True)
    builder.conv(4, (4, 4), padding=(1, 2, 1, 2), stride=(stride, 1))
    builder.conv(4, (2, 2), padding=(0, 1, 0, 1), stride=(1, stride))
    builder.depthwise(size=(3, 3), padding=(2, 0, 0, 2))
    builder.add(MaxPool(size=(2, 2), padding=(1, 0, 0, 1)))
    impulses = np.eye(56, dtype=np.int8).reshape(-1, 7, 8, 1)
    edges = impulses[[0, 3, 7, 24, 31, 48, 51, 55]]
    assert_matches_simulator(model_of(builder.network), edges, backend, target)


@one_of_each_core
def test_loop_remainders_with_buffers_at_odd_addresses(backend, target):
    builder = Builder((5, 7, 3), linear=True).conv(7, (2, 3)).depthwise(size=(2, 1))
    builder.conv(5, (1, 1)).add(MaxPool(size=(1, 3))).conv(2, (2, 1)).conv(3, (2, 2))
    network = builder.dense(7).dense(5).dense(1).dense(3).network
    assert_matches_simulator(model_of(network), random_inputs(network, 8), backend, target, 1)


def test_no_call_depends_on_the_one_before(backend):
    model, deployment = gesture_model(), deployment_for(backend, "m4-gcc")
    inputs = random_inputs(model.network, 2, seed=3)[[0, 0, 1, 0]]
    bare = BareProgram(model, generate_c(model, deployment), deployment, offset=3)
    runs = [bare.run(given) for given in inputs]
    np.testing.assert_array_equal([run.output for run in runs], model.network.run(inputs))
    assert runs[0].cycles == runs[1].cycles == runs[3].cycles


def test_any_label_stays_text(backend):
    labels = ("2tap", "int", "a-b", "a_b", "*/", '"', "</script>", "??/", "größe \\")
    model = gesture_model()
    model = replace(model, classifier=replace(model.classifier, names=labels))
    name_of = host_program(generate_c(model, deployment_for(backend, "host"))).gesture_class_name
    name_of.restype = ctypes.c_char_p
    assert [name_of(n).decode() for n in range(-1, 10)] == ["", *labels, ""]
