"""Fit the prices behind the `cmsis-nn` back end's estimate to compiled, emulated layers.

Run it after a change to the cycle model, to the library or to how it is called. It rewrites
the back end's prices.json, and prints the error on layers that the fit has not seen.
"""

import json
import math
from collections import defaultdict
from dataclasses import replace
from importlib import resources
from unittest import mock

import numpy as np
from scipy.optimize import nnls

from gesturec.codegen import cmsis_nn, generate_c
from gesturec.codegen.cmsis_nn import calls, prices, writing
from gesturec.codegen.cmsis_nn.rounding import factors
from gesturec.codegen.fused.site import Site
from gesturec.codegen.kernel import Kernel
from gesturec.deployment import Deployment
from gesturec.errors import InputError
from gesturec.files import write_file
from gesturec.model import (
    Add,
    ArrayFrontEnd,
    AveragePool,
    Conv,
    Dense,
    DepthwiseConv,
    MaxPool,
    Model,
    Multiplier,
    Network,
    Quantization,
    Reshape,
    Shift,
)
from gesturec.target.bare import BareProgram
from gesturec.target.compilers import find_compiler
from gesturec.target.machine import LINKER_SCRIPT, Executable

COMPILERS = ("gcc", "zig")
INPUT_SIZES = (16, 30, 45, 64, 117, 144, 175, 288, 330, 448, 640, 1152)
LAYERS_A_PATH = 8  # at each input size
HELD_OUT = 5  # one layer in so many
MOST_MACS = 30_000
CALLER_STACK_BYTES = 40


def random_layer(rng, size):
    """A shape of `size` values, and a layer that may fit it."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def divisor(number, most):
        return pick(*(n for n in range(1, most + 1) if number % n == 0))

    depth = pick(1, divisor(size, 64), divisor(size, 64), divisor(size, 16))
    rows = divisor(size // depth, 24)
    shape = rows, size // depth // rows, depth
    window = pick((1, 1), (2, 2), (3, 3), (3, 3), (3, 3), (4, 4), (5, 5), (1, 3), (3, 2))
    same = tuple((side - extra) // 2 for side in window for extra in (1, 0))
    sliding = {"stride": pick((1, 1), (1, 1), (2, 2)), "padding": pick(same, (0, 0, 0, 0))}
    channels = pick(int(rng.integers(1, 34)), 4 * int(rng.integers(1, 13)))

    def weighted(kind, weights_shape, **options):
        count = weights_shape[0]
        weights = rng.integers(-127, 128, weights_shape, np.int8)
        bits = round(math.log2(120 * math.sqrt(weights[0].size)))
        rescale = pick(Shift(bits), Shift(bits), Multiplier.of(rng.uniform(1, 2, count) / 2**bits))
        options |= {"rescale": rescale, "output": Quantization(), "activation": "relu"}
        return kind(weights=weights, bias=np.zeros(count, np.int32), **options)

    multiple = pick(1, 1, 2, 4) if depth > 1 else channels
    one = Quantization()
    return shape, pick(
        lambda: weighted(Conv, (channels, *window, depth), **sliding),
        lambda: weighted(DepthwiseConv, (depth * multiple, *window), **sliding),
        lambda: weighted(Dense, (channels, size)),
        lambda: pick(MaxPool, AveragePool)(size=window, **sliding),
        lambda: Add(inputs=(0, 0), rescales=Add.rescales_for(one, one, one), output=one),
    )()


def first_call(site):
    """The call that is particular to the layer's kind, and the bytes of its constants."""
    found = factors(site.layer, site.source) if site.layer.stored_bytes else []
    call = next(calls.calls_for(site, len(found) > 1))
    return call, found, sum(table.nbytes for table in writing.tables(site, call, found).values())


def unpriced_kernels(network, index, deployment):
    site = Site(network, index, deployment.board)
    call, found, _ = first_call(site)
    return [
        Kernel("", lambda name: writing.write(site, call, found, name), 0, 0, 0, call.scratch_bytes)
    ]


def networks_by_path(size, board):
    """For each path through the library, a network of unconnected layers that take it."""
    rng = np.random.default_rng(size)
    layers = defaultdict(list)
    for _ in range(1500):
        shape, layer = random_layer(rng, size)
        try:
            alone = Network(shape, [layer], Quantization())
        except InputError:
            continue
        path = first_call(Site(alone, 0, board))[0].path
        if len(layers[path]) < 2 * LAYERS_A_PATH and alone.layer_macs[0] <= MOST_MACS:
            layers[path] += [Reshape(inputs=(0,), shape=shape), layer]
    return {
        path: Network((1, 1, size), found, Quantization())
        for path, found in layers.items()
        if found
    }


def fit(counts, measured, scale):
    """Prices of no less than zero, and the relative errors of a fit without the held-out rows."""
    counts, measured = np.array(counts) / scale[:, None], np.array(measured) / scale
    held_out = np.arange(len(counts)) % HELD_OUT == 0
    trial = nnls(counts[~held_out], measured[~held_out], maxiter=9999)[0]
    errors = np.abs(counts[held_out] @ trial - measured[held_out])
    return nnls(counts, measured, maxiter=9999)[0].round(3).tolist(), errors


def measure_paths(deployment):
    board, rows, stacks = deployment.board, defaultdict(list), defaultdict(int)
    for size in INPUT_SIZES:
        given = np.random.default_rng(0).integers(-128, 128, size, np.int8)
        for path, network in networks_by_path(size, board).items():
            model = Model(ArrayFrontEnd((size,)), network)
            with mock.patch.object(cmsis_nn, "kernels", unpriced_kernels):
                program = generate_c(model, deployment)
            run = BareProgram(model, program, deployment).run(given)
            stacks[path] = max(stacks[path], run.stack_bytes - CALLER_STACK_BYTES)
            for step in program.steps:
                site = Site(network, step.layers[0], board)
                call, _, constant_bytes = first_call(site)
                spent = run.step_cycles[step.symbol], run.step_stalls[step.symbol]
                stall_counts = prices.stall_counts(site, call, constant_bytes, spent[0])
                rows[path].append((call.counts, stall_counts, *spent))
    paths = {}
    for path, measured in sorted(rows.items()):
        counts, stall_counts, cycles, stalls = zip(*measured, strict=True)
        cycle_prices, errors = fit(counts, cycles, np.array(cycles))
        stall_prices, stall_errors = fit(stall_counts, stalls, np.add(cycles, stalls))
        paths[path] = {"cycles": cycle_prices, "stalls": stall_prices, "stack_bytes": stacks[path]}
        print(
            f"  {path:20} {len(cycles):3} layers, error median {np.median(errors):5.1%}, "
            f"worst {errors.max():5.1%}; from stalls, worst {stall_errors.max():5.1%}",
            flush=True,
        )
    return paths


def library_bytes(deployment, function):
    library = cmsis_nn.library(deployment)
    elf = find_compiler(deployment.cc).link(
        {},
        deployment.board.core,
        LINKER_SCRIPT,
        function,
        library_sources=library.sources,
        include_dirs=library.include_dirs,
    )
    by_address = {found.address: found for found in Executable(elf).functions if found.size}
    return {found.name: found.size for found in by_address.values()}


def main():
    builds = {}
    for cc in COMPILERS:
        for board in ("s32k142", "s32k118"):
            deployment = Deployment.of(board=board, backend="cmsis-nn", cc=cc)
            roomy = replace(deployment.board, model_ram_bytes=2**24, model_flash_bytes=2**24)
            deployment = replace(deployment, board=roomy)
            print(name := prices.build_name(roomy, cc))
            sizes = {function: library_bytes(deployment, function) for function in calls.FUNCTIONS}
            builds[name] = {"paths": measure_paths(deployment), "library_bytes": sizes}
    # One line for each path or function, so that a change reads well.
    text = json.dumps(builds).replace("}, ", "},\n") + "\n"
    write_file(str(resources.files(cmsis_nn) / prices.PRICES_FILE), text)


if __name__ == "__main__":
    main()
