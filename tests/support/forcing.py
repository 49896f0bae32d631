"""Generating C with kernels that the planner might not choose, and checking it everywhere."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np

from gesturec.codegen import fused, generate_c
from gesturec.codegen.fused import tiles
from gesturec.codegen.fused.tiles.pricing import all_tilings
from gesturec.deployment import Deployment
from gesturec.model import REJECTED, ArrayFrontEnd, MaxPool, Model
from gesturec.target.bare import BareProgram
from support.host_c import STRICT, run_on_host
from support.networks import COUNTS, Builder, random_inputs


def roomy_deployment(core="cortex-m4f", cc=None):
    deployment = Deployment.of(cc=cc)
    room = {"model_flash_bytes": 10**7, "model_ram_bytes": 10**6}
    return replace(deployment, board=replace(deployment.board, core=core, **room))


def forced_program(model, deployment, seed, wanted=""):
    """Each layer takes a random kernel, among those whose method has `wanted` in it if any has."""
    rng = np.random.default_rng(seed)
    offered = fused.kernels

    def is_wanted(kernel):
        return bool(wanted) and wanted in kernel.method

    def at_random_prices(network, index, deployment):
        return [
            replace(k, stalls=-k.cycles + k.layer_count * rng.random() - 9 * is_wanted(k))
            for k in offered(network, index, deployment)
        ]

    def every_tiling(*arguments):
        found = list(all_tilings(*arguments))
        return [found[n] for n in rng.permutation(len(found))]

    with (
        patch.object(fused, "kernels", at_random_prices),
        patch.object(tiles, "tilings", every_tiling),
    ):
        return generate_c(model, deployment)


def hard_inputs(network, count):
    low, high = (0, 1) if network.binary_input else (-128, 127)
    flat = [np.full((1, *network.input_shape), value, np.int8) for value in (low, high)]
    return np.concatenate([random_inputs(network, count, seed=1), *flat])


def expected(model, inputs):
    outputs = model.network.run(inputs)
    unknown = np.full(len(inputs), REJECTED)
    return outputs, model.classifier.classify(outputs) if model.classifier else unknown


def check_on_host(model, program):
    inputs = hard_inputs(model.network, 40)
    np.testing.assert_equal(run_on_host(model, program, inputs), expected(model, inputs))


def check_on_core(model, program, deployment, offset=0, flags=()):
    """The first run also checks every memory access."""
    inputs = hard_inputs(model.network, 6)
    bare = BareProgram(model, program, deployment, offset=offset, flags=[*STRICT, *flags])
    bare.run(inputs[0])
    np.testing.assert_equal(bare.run_quickly(inputs)[:2], expected(model, inputs))


def binary_model(seed):
    """A first layer of the kinds that read bits: dense, or a convolution that may be pooled."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def window(largest):
        size = tuple(int(rng.integers(1, min(side, largest) + 1)) for side in builder.shape[:2])
        padding = tuple(int(rng.integers(side)) for side in np.repeat(size, 2))
        return {"size": size, "stride": (pick(1, 2, 3), pick(1, 2)), "padding": padding}

    shape = (pick(1, 4, 8, 13), pick(3, 8, 9, 13), pick(1, 1, 1, 2, 4))
    builder = Builder(shape, seed, binary=True, linear=pick(True, False, False), lowest_weight=-128)
    activation = pick("none", "relu", "relu", "relu6")
    if pick(True, False, False):
        builder.dense(pick(*COUNTS, 20, 39), activation=activation)
    else:
        builder.conv(pick(*COUNTS), activation=activation, **window(pick(3, 3, 5)))
        if pick(True, True, False):
            pool = window(3)
            pool["padding"] = (0, pool["padding"][1], 0, pool["padding"][3])
            builder.add(MaxPool(**pool))
    if pick(True, False):
        pick(
            lambda: builder.conv(pick(4, 8, 12), **window(3)),
            lambda: builder.depthwise(**window(3)),
        )()
    if pick(True, False):
        builder.dense(pick(*COUNTS))
    return Model(ArrayFrontEnd(shape), builder.network)
