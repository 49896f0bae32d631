"""Every method of the fused back end against the simulator, on the host and on both cores."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest

from gesturec.codegen import generate_c
from gesturec.model import (
    ArrayFrontEnd,
    AveragePool,
    Classifier,
    Conv,
    Dense,
    MaxPool,
    Model,
    Multiplier,
    Network,
    Quantization,
    Shift,
)
from gesturec.target.bare import BareProgram
from gesturec.target.compilers import GCC
from support.forcing import (
    binary_model,
    check_on_core,
    check_on_host,
    expected,
    forced_program,
    roomy_deployment,
)
from support.host_c import host_library, pointer, run_on_host
from support.networks import Builder, gesture_model, random_inputs, random_model
from support.programs import need

SAME = (1, 1, 1, 1)


def deployment_for(seed):
    """Mostly a Cortex-M4 with gcc; a third with zig, and a fifth on a Cortex-M0+."""
    cc = "zig" if seed % 3 == 2 else "gcc"
    if cc == "gcc":
        need(GCC)
    return roomy_deployment("cortex-m0plus" if seed % 5 == 4 else "cortex-m4f", cc)


def as_model(network):
    return Model(ArrayFrontEnd(network.input_shape), network)


@pytest.mark.parametrize("seed", range(45))
@pytest.mark.parametrize("build", [random_model, binary_model])
def test_random_kernels_on_random_networks_give_the_simulators_bits(build, seed):
    model, deployment = build(seed), deployment_for(seed)
    program = forced_program(model, deployment, seed)
    check_on_core(model, program, deployment, offset=seed % 4)
    if seed % 2:
        check_on_host(model, program)


def _bits(shape=(13, 9, 1)):
    return Builder(shape, binary=True)


def _linear(shape):
    return Builder(shape, linear=True)


METHODS = {
    "bit table and pooling": lambda: _bits().conv(7, padding=SAME).add(
        MaxPool(size=(3, 3), stride=(2, 2), padding=(0, 2, 0, 1))
    ),
    "5 bit tables": lambda: _bits().conv(11, (5, 5), padding=(2, 2, 2, 2), activation="relu"),
    "6 bit tables": lambda: _bits((13, 9, 4)).conv(8, stride=(2, 1), activation="relu"),
    "set-pixel columns": lambda: _bits().dense(39, activation="relu"),
    "columns, listed": lambda: _bits((13, 13, 1)).dense(22),
    "3x2 tiles": lambda: Builder((6, 11, 6), lowest_weight=-128).conv(5, padding=SAME),
    "2x4 tiles, by rows": lambda: _linear((12, 7, 8)).conv(8, padding=SAME).depthwise(),
    "unpacking": lambda: Builder((7, 9, 40)).conv(6, stride=(2, 2)).conv(8, (1, 1)).depthwise(),
    "handed wide": lambda: _bits().conv(8).max_pool(2).conv(12, padding=SAME).depthwise().dense(5),
    "1x6 tiles": lambda: Builder((1, 1, 301), linear=True).dense(27).dense(17),
    "crossed": lambda: Builder((1, 1, 301), linear=True).dense(47).dense(62).dense(19),
    "crossed, handed wide": lambda: _bits().conv(4).dense(47),
    "stacked, 4 abreast": lambda: Builder((9, 42, 1)).conv(8, padding=SAME, stride=(2, 2)),
    "abreast": lambda: _linear((12, 19, 4)).depthwise(padding=SAME).conv(6, (1, 1)),
    "tiles, stacked": lambda: Builder((9, 21, 1), linear=True).conv(7, padding=SAME).conv(3),
    "2x4 tiles": lambda: Builder((6, 6, 3)).depthwise(2, padding=SAME).depthwise(),
    "fours": lambda: Builder((7, 8, 8))
    .add(MaxPool(size=(3, 3), stride=(2, 2), padding=SAME))
    .add(AveragePool(size=(2, 3))),
}  # fmt: skip


@pytest.mark.parametrize("seed", [0, 2])
@pytest.mark.parametrize("method", METHODS)
def test_each_method_with_each_compiler(method, seed):
    model, deployment = as_model(METHODS[method]().network), deployment_for(seed)
    program = forced_program(model, deployment, seed, method)
    assert any(method in step.method for step in program.steps)
    check_on_core(model, program, deployment, offset=1)
    check_on_host(model, program)


@pytest.mark.parametrize("seed", [0, 2])
@pytest.mark.parametrize("flags", ["-O0 -fno-omit-frame-pointer", "-Os", "-DGESTUREC_PORTABLE"])
def test_the_users_own_flags_change_no_bit(flags, seed):
    model, deployment = gesture_model(), deployment_for(seed)
    check_on_core(model, generate_c(model, deployment), deployment, flags=flags.split())


RATIOS = [4, 1, 0.75, 0.5, 0.375, 0.25, 1 / 16, 0.013, 2**-20, 2**-33]
RESCALES = {
    **{f"shift {bits}": Shift(bits) for bits in (-2, 0, 1, 3, 24, 30)},
    **{
        f"{rounding} {len(ratios)} from {ratios[0]}": Multiplier.of(np.resize(ratios, 10), rounding)
        for rounding in ("once", "twice")
        for ratios in (RATIOS, RATIOS[:8], RATIOS[4:8], RATIOS[:2], [0.25])
    },
}


@pytest.mark.parametrize("rescale", RESCALES)
def test_rounding_ties_of_both_signs(rescale):
    """Each input is one weight's whole sum, so every small sum occurs."""
    weights = np.zeros((10, 1, 1, 4), np.int8)
    weights[..., 0], bias = 1, np.arange(-5, 5, dtype=np.int32)
    output = Quantization(1.0, 0 if rescale.startswith("shift") else -3)
    layer = Conv(weights=weights, bias=bias, rescale=RESCALES[rescale], output=output)
    model = as_model(Network((16, 16, 4), [layer], Quantization()))
    inputs = np.repeat(np.arange(-128, 128, dtype=np.int8), 4).reshape(1, 16, 16, 4)
    deployment = deployment_for(0)
    program = generate_c(model, deployment)
    on_core = BareProgram(model, program, deployment).run_quickly(inputs)[:2]
    np.testing.assert_equal(on_core, expected(model, inputs))
    np.testing.assert_equal(run_on_host(model, program, inputs), expected(model, inputs))


@pytest.mark.parametrize(
    ("size", "weight", "binary", "bits"),
    [(508, 127, False, 17), (520, 127, False, 17), (64, -128, False, 14)]
    + [(size, 127, True, 8) for size in (255, 258, 259)],
)
def test_sums_on_both_sides_of_each_packing_bound(size, weight, binary, bits):
    """A borrowed sum must stay below 2^23, and a sum of bits below 2^15."""
    weights = np.outer([1, 1, -1, -1, -1, 1], np.full(size, weight)).clip(max=127).astype(np.int8)
    options = {"rescale": Shift(bits), "output": Quantization(), "activation": "relu"}
    layer = Dense(weights=weights, bias=np.zeros(6, np.int32), **options)
    model = as_model(Network((1, 1, size), [layer], Quantization(), binary))
    deployment = deployment_for(0)
    program = forced_program(model, deployment, 0, "columns" if binary and size < 259 else "tiles")
    check_on_core(model, program, deployment)
    offered = forced_program(model, deployment, 0, "columns").steps[0].method
    assert ("columns" in offered) == (binary and size < 259)


@pytest.mark.parametrize("rounding", ["once", "twice"])
def test_dead_channels_do_not_cost_a_layer_its_fast_kernel(rounding):
    network = _linear((4, 4, 8)).conv(4).network
    layer = network.layers[0]
    rescale = Multiplier.of([2**-25, 2**-24, 0.002, 2**-29], rounding)
    bias = np.array([2**29, -(2**28), 77, 5], np.int32)
    model = as_model(replace(network, layers=[replace(layer, bias=bias, rescale=rescale)]))
    deployment = deployment_for(0)
    program = generate_c(model, deployment)
    assert "tiles" in program.steps[0].method
    check_on_core(model, program, deployment)


@pytest.mark.parametrize("metric", ["l1", "l2"])
@pytest.mark.parametrize(("count", "size"), [(1, 1), (4, 7), (2, 17), (7, 31), (5, 64)])
def test_prototype_search_at_extremes_and_ties(metric, count, size):
    builder = Builder((1, 1, size)).add(MaxPool(size=(1, 1)))
    inputs = random_inputs(builder.network, 60)
    inputs[0], inputs[1] = -128, 127
    prototypes = inputs[np.arange(count) % 4].reshape(count, size)
    plain = Classifier(tuple("abcdefg"[:count]), prototypes, metric=metric)
    nearest = plain.distances(inputs.reshape(-1, size)).min(axis=1)
    limits = np.full(count, np.sort(nearest)[30], np.int32)
    model = replace(as_model(builder.network), classifier=replace(plain, max_distances=limits))
    deployment = deployment_for(0)
    on_core = BareProgram(model, generate_c(model, deployment), deployment).run_quickly(inputs)
    np.testing.assert_equal(on_core[:2], expected(model, inputs))


@pytest.mark.parametrize("seed", range(8))
def test_every_step_can_be_read_from_the_work_buffer(seed):
    model = gesture_model() if seed == 0 else random_model(seed)
    program = forced_program(model, roomy_deployment(), seed)
    given = random_inputs(model.network, 1)
    tensors, library = model.network.trace(given), host_library(program.files)
    for count, step in enumerate(program.steps, 1):
        work = np.zeros(program.work_bytes // 4 + 1, np.uint32)
        library.gesture_encode_steps(pointer(given), pointer(work), ctypes.c_uint32(count))
        np.testing.assert_equal(step.decode(work.tobytes()), tensors[step.tensor][0])


def test_an_input_that_is_not_binary_stays_inside_the_buffers():
    model, deployment = as_model(_bits().dense(48, activation="relu").network), deployment_for(0)
    bare = BareProgram(model, forced_program(model, deployment, 0, "listed"), deployment)
    for value in (-1, 2, 16, 127):
        assert bare.run(np.full(model.network.input_shape, value, np.int8)).output.min() >= 0
