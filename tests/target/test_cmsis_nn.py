"""What is particular to the `cmsis-nn` back end: the library's rounding, scratch and absence."""

from dataclasses import replace

import numpy as np
import pytest

from gesturec.codegen import generate_c
from gesturec.codegen.cmsis_nn.sources import find_library
from gesturec.deployment import Deployment
from gesturec.errors import CheckFailed, MissingTool
from gesturec.model import Add, AveragePool, Dense, MaxPool, Multiplier, Network, Quantization
from gesturec.target.bare import BareProgram
from gesturec.target.profiling import measure
from support.host_c import run_on_host
from support.networks import Builder, gesture_model, random_inputs
from support.targets import deployment_for, model_of


def every_path():
    builder = Builder((6, 5, 1), linear=True).conv(8, padding=(1, 1, 1, 1))
    builder.depthwise(padding=(1, 1, 1, 1)).depthwise(padding=(1, 1, 0, 2)).depthwise(size=(2, 2))
    builder.conv(3, (1, 1)).depthwise(2, (1, 2)).residual()
    builder.add(MaxPool(size=(2, 1))).add(AveragePool(size=(2, 2))).conv(4, builder.shape[:2])
    return model_of(builder.dense(5).network)


def test_the_library_runs_every_layer_and_agrees_with_the_scratch_sizes():
    model, deployment = every_path(), deployment_for("cmsis-nn", "m4-gcc")
    program = generate_c(model, deployment)
    assert all(step.method.startswith("arm_") for step in program.steps)
    assert any(isinstance(layer, Add) for layer in model.network.layers)
    # As with --cmsis-nn DIR, but in the model's source alone, so the library need not be rebuilt.
    [trap] = generate_c(model, replace(deployment, cmsis_nn=find_library(None))).defines
    measure(model, BareProgram(model, program, deployment, flags=[f"-D{trap}"]))
    starved = program.files["gesture.c"].replace("scratch, .size = ", "scratch, .size = -1 + ")
    program = replace(program, files=program.files | {"gesture.c": starved})
    with pytest.raises(CheckFailed, match="faults"):
        measure(model, BareProgram(model, program, deployment, flags=[f"-D{trap}"]))


def test_the_library_is_made_to_round_once_on_every_sum():
    ratios = 2 ** np.random.default_rng(0).uniform(-7, -2, 24)
    layer = Dense(
        weights=np.tile(np.array([127, 1], np.int8), (24, 1)),
        bias=np.zeros(24, np.int32),
        rescale=Multiplier.of(ratios, "once"),
        output=Quantization(1, -9),
    )
    twice = replace(layer, rescale=Multiplier.of(ratios, "twice"))
    model, usual = (model_of(Network((1, 1, 2), [n], Quantization())) for n in (layer, twice))
    inputs = np.mgrid[-128:128, 0:127].reshape(2, -1).T.astype(np.int8)
    expected = model.network.run(inputs)
    assert (usual.network.run(inputs) != expected).any(axis=0).all()
    program = generate_c(model, deployment_for("cmsis-nn", "host"))
    assert program.steps[0].method.startswith("arm_fully_connected_s8")
    np.testing.assert_array_equal(run_on_host(model, program, inputs)[0], expected)


@pytest.mark.parametrize("target", ["m4-gcc", "m4-zig", "m0-gcc"])
def test_the_estimate_follows_the_compiled_code(target):
    model, deployment = gesture_model(), deployment_for("cmsis-nn", target)
    program = generate_c(model, deployment)
    bare = BareProgram(model, program, deployment)
    measured = measure(model, bare, random_inputs(model.network, 1), hard_cases=False)
    for figure in ("cycles", "cycles_with_flash", "flash_bytes", "ram_bytes"):
        assert getattr(program.estimate, figure) == pytest.approx(getattr(measured, figure), 0.1)


def test_a_folder_without_the_library_is_named(tmp_path):
    with pytest.raises(MissingTool, match="is not CMSIS-NN 5 or later"):
        generate_c(gesture_model(), Deployment.of(backend="cmsis-nn", cmsis_nn=tmp_path))
    (tmp_path / "Include/Internal").mkdir(parents=True)
    (tmp_path / "Include/Internal/arm_nn_compiler.h").touch()
    with pytest.raises(MissingTool, match="lacks arm_convolve_wrapper_s8"):
        generate_c(gesture_model(), Deployment.of(backend="cmsis-nn", cmsis_nn=tmp_path))
