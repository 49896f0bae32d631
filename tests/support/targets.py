"""Checking generated code against the simulator, on the host and on emulated cores."""

from dataclasses import replace

import numpy as np

from gesturec.codegen import generate_c
from gesturec.deployment import Deployment
from gesturec.model import REJECTED, ArrayFrontEnd, Model
from gesturec.target.bare import BareProgram
from gesturec.target.compilers import GCC
from support.host_c import run_on_host
from support.programs import need

BACKENDS = ("fused", "cmsis-nn")
TARGETS = ("host", "m4-gcc", "m4-zig", "m0-gcc")


def model_of(network):
    return Model(ArrayFrontEnd(network.input_shape), network)


def deployment_for(backend, target):
    """`target` is "host", or a core and a compiler as in "m4-gcc"."""
    core, _, cc = target.partition("-")
    if cc == "gcc":
        need(GCC)
    board = "s32k118" if core == "m0" else "s32k142"
    deployment = Deployment.of(board=board, backend=backend, cc=cc or None)
    return replace(deployment, board=replace(deployment.board, model_ram_bytes=2**20))


def assert_matches_simulator(model, inputs, backend, target, offset=0):
    """On a core, one more run checks every memory access, with the buffers `offset` from words."""
    deployment = deployment_for(backend, target)
    program = generate_c(model, deployment)
    expected = model.network.run(inputs)
    if target == "host":
        outputs, classes = run_on_host(model, program, inputs)
    else:
        bare = BareProgram(model, program, deployment, offset=offset)
        outputs, classes, _ = bare.run_quickly(inputs)
        np.testing.assert_array_equal(bare.run(inputs[0]).output, expected[0])
    np.testing.assert_array_equal(outputs, expected)
    named = model.classifier.classify(expected) if model.classifier else REJECTED
    np.testing.assert_array_equal(classes, named)
