"""Generated kernels against CMSIS-NN and plain C loops, with every speed target beside its figure.

Cycles are modelled. Every build's outputs are checked against the simulator. The exit status is 1
if a target is missed. docs/performance.md has the method and the results.
"""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

import numpy as np

import peers
from gesturec.cli.printing import print_table
from gesturec.codegen import estimate
from gesturec.data import read, simulate_strokes
from gesturec.deployment import Deployment
from gesturec.errors import CheckFailed
from gesturec.limits import Limits
from gesturec.model import FoilFrontEnd, load, save
from peers import networks
from targets import Targets

PARTS = ("speed", "limits", "estimate", "conv", "m0", "host")
FIGURES = ("cycles", "cycles_with_flash", "flash_bytes", "ram_bytes")
_BATCH = 5000


def show(title, rows):
    print(f"\n{title}")
    print_table([[f"{c:,.0f}" if isinstance(c, int | float) else c for c in row] for row in rows])
    sys.stdout.flush()


def speed(cases, comparisons, targets):
    first = next(iter(comparisons.values()))
    for cc in first.fused:
        rows = [("network", "MACs", "plain C", "CMSIS-NN", "fused", "worst", "peer+flash")]
        rows[0] += ("fused+flash", "speed-up", "with flash", "at worst")
        ratios = {}
        for name, found in comparisons.items():
            ours, peer, waiting = found.fused[cc], found.peer_cycles, found.peer_cycles_with_flash
            ratios[name] = (
                peer / ours.cycles_mean,
                waiting / ours.cycles_mean_with_flash,
                peer / ours.cycles,
            )
            cycles = found.plain.cycles, found.cmsis_nn.cycles, ours.cycles_mean, ours.cycles
            cycles += waiting, ours.cycles_mean_with_flash
            rows.append((name, cases[name][0].macs, *cycles, *(f"{r:.2f}" for r in ratios[name])))
        show(f"Mean cycles; fused built with {cc}, the peers at their best", rows)
        for group in ("named", "random"):
            chosen = [r for name, r in ratios.items() if cases[name][2] == group]
            for column, (words, wanted) in enumerate([("", 5), (" with flash waits", 4)]):
                if chosen:
                    mean = geometric_mean(r[column] for r in chosen)
                    targets.at_least(
                        f"{group} networks, geometric mean{words} ({cc})", wanted, mean
                    )
        least = min(r[2] for r in ratios.values())
        targets.at_least(f"worst-case input, slowest network ({cc})", 2, least)
    rows = [("network", "layers", "flash: plain C", "CMSIS-NN", "fused")]
    rows[0] += ("RAM: plain C", "CMSIS-NN", "fused", "best plain C", "best CMSIS-NN")
    for name, found in comparisons.items():
        builds = found.plain, found.cmsis_nn, found.fused["gcc"]
        sizes = [getattr(build, figure) for figure in FIGURES[2:] for build in builds]
        layers = networks.describe(cases[name][0].network)[:40]
        rows.append((name, layers, *sizes, found.plain.fastest, found.cmsis_nn.fastest))
    show("Bytes", rows)


def within_limits(cases, comparisons, deployment, targets):
    rows, ratios, outside = (
        [("network", "flash", "limit", "RAM", "limit", "cycles", "speed-up")],
        [],
        0,
    )
    for name, found in comparisons.items():
        limits = Limits(found.cmsis_nn.flash_bytes, ram_bytes=found.cmsis_nn.ram_bytes)
        try:
            ours = peers.measure_fused(*cases[name][:2], replace(deployment, limits=limits))
        except CheckFailed as refusal:
            print(f"{name}: {refusal}")
            outside += 1
            continue
        outside += bool(limits.exceeded_by(ours))
        ratios.append(found.peer_cycles / ours.cycles_mean)
        sizes = ours.flash_bytes, limits.flash_bytes, ours.ram_bytes, limits.ram_bytes
        rows.append((name, *sizes, ours.cycles_mean, f"{ratios[-1]:.2f}"))
    show("Fused, given CMSIS-NN's flash and RAM as limits", rows)
    targets.at_most("networks over CMSIS-NN's flash or RAM when given them", 0, outside, "{}")
    targets.at_least("within those limits, geometric mean", 2.5, geometric_mean(ratios))
    targets.at_least("within those limits, slowest network", 2.5, min(ratios))


def estimates(cases, comparisons, deployment, targets):
    errors, seconds = {}, []
    for name, found in comparisons.items():
        builds = {("fused", cc): built for cc, built in found.fused.items()}
        for cc, flags in (("gcc", "-O3"), ("zig", "-O2")):
            if built := found.cmsis_nn.builds.get(f"{cc} {flags}"):
                builds["cmsis-nn", cc] = built
        for (backend, cc), built in builds.items():
            chosen, times = replace(deployment, backend=backend, cc=cc), []
            for _ in range(5):
                model = cases[name][0]
                fresh = replace(model, network=replace(model.network))
                start = time.process_time()
                cost = estimate(fresh, chosen)
                times.append(time.process_time() - start)
            seconds.append(median(times))
            row = [getattr(cost, figure) / getattr(built, figure) - 1 for figure in FIGURES]
            errors.setdefault(f"{backend}, {cc}", {})[name] = row
    for build, found in errors.items():
        rows = [(name, *(f"{error:+.1%}" for error in row)) for name, row in found.items()]
        show(f"Error of the estimate ({build})", [("network", *FIGURES), *rows])
        worst = np.abs(list(found.values())).max()
        targets.at_most(f"estimate's worst error ({build})", 0.1, worst, "{:.1%}")
    targets.at_most("estimate's time, slowest network", 1, 1000 * max(seconds), "{:.2f} ms")


def convolutions(deployment, compilers, targets):
    rows, rates = [("convolution", "MACs", *compilers)], []
    for name, model, inputs in networks.int8_convolutions():
        built = [
            peers.measure_fused(model, inputs[:1], replace(deployment, cc=cc)) for cc in compilers
        ]
        rates.append([found.cycles / model.macs for found in built])
        rows.append((name, model.macs, *(f"{rate:.2f}" for rate in rates[-1])))
    show("Cycles a MAC of int8 convolutions on noise, with padding, rescaling and ReLU", rows)
    targets.at_most("int8 convolutions, cycles a MAC, slowest", 1, np.max(rates), "{:.2f}")


def cortex_m0(cases, deployment, builds, targets):
    compilers = list(dict.fromkeys(cc for cc, _ in builds))
    rows, ratios = [("network", "CMSIS-NN", *compilers, "least speed-up")], []
    for name, (model, inputs, _) in cases.items():
        model = replace(model, limits=Limits())
        peer = peers.measure_cmsis_nn(model, inputs[:1], deployment, builds).cycles
        ours = [
            peers.measure_fused(model, None, replace(deployment, cc=cc)).cycles for cc in compilers
        ]
        ratios.append(peer / max(ours))
        rows.append((name, peer, *ours, f"{ratios[-1]:.2f}"))
    show("Cortex-M0+: CMSIS-NN at its best, and the worst case of the portable path", rows)
    targets.at_least("Cortex-M0+ against CMSIS-NN, slowest network", 1, min(ratios))


def host(cases, targets):
    rows, walls = [("network", "generate s (CPU)", "warm build s (CPU)", "simulated a second")], []
    with TemporaryDirectory() as folder:
        for name, (model, inputs, group) in cases.items():
            if group == "named":
                path = save(model, Path(folder, "model.safetensors"))
                _command("build", path)
                batch = np.resize(inputs, (_BATCH, *inputs.shape[1:]))
                generate, build = (_timed(_command, c, path) for c in ("generate", "build"))
                simulate = _timed(model.network.run, batch)
                times = [f"{wall:.2f} ({cpu:.2f})" for wall, cpu in (generate, build)]
                rows.append((name, *times, "{:,.0f} ({:,.0f})".format(*_BATCH / simulate)))
                walls.append((generate[0], build[0], simulate[0]))
    show("On the host, by the clock and in processor time", rows)
    generate, build, simulate = np.max(walls, axis=0)
    targets.at_most("generate, slowest", 1, generate, "{:.2f} s")
    targets.at_most("warm build, slowest", 3, build, "{:.2f} s")
    targets.at_least("simulator, gestures a second, slowest", 20_000, _BATCH / simulate, "{:,.0f}")


def _command(command, model):
    line = [sys.executable, "-m", "gesturec", command, model, "-o", model.with_name(command)]
    subprocess.run(line, check=True, capture_output=True)


def _timed(work, *arguments):
    def clocks():
        now = os.times()
        return time.perf_counter(), time.process_time() + now.children_user + now.children_system

    start = clocks()
    work(*arguments)
    return np.subtract(clocks(), start)


def gather(arguments, deployment):
    """Each network's name, with its model, its inputs and its group."""
    gestures = read(arguments.data) if arguments.data else simulate_strokes(300, 30, seed=0)
    count = min(len(gestures), 12 if arguments.quick else 200)
    gestures = gestures.select(np.random.default_rng(0).permutation(len(gestures))[:count])
    print(f"{count} gestures, {arguments.data.name if arguments.data else 'simulated'}")
    cases = {name: (*case, "named") for name, *case in networks.reference_networks(gestures)}
    for path in arguments.model:
        model = load(path)
        shape = model.network.input_shape
        inputs = np.random.default_rng(0).integers(-128, 128, (2, *shape), np.int8)
        if isinstance(model.front_end, FoilFrontEnd):
            inputs = model.quantize_inputs(gestures.inputs(model.front_end, shape))
        cases[path.stem] = model, inputs, "named"
    drawn = networks.random_networks(gestures, arguments.seed)
    fitting = (
        c
        for c in drawn
        if not deployment.limits_for(Limits()).exceeded_by(estimate(c[1], deployment))
    )
    cases |= {name: (*case, "random") for name, *case in islice(fitting, arguments.random)}
    return {name: case for name, case in cases.items() if name in (arguments.only or cases)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a file of strokes; simulated ones by default")
    parser.add_argument("--model", type=Path, nargs="+", default=[], help="more models or runs")
    parser.add_argument("--seed", type=int, default=0, help="for the random networks")
    parser.add_argument("--random", type=int, default=12, help="how many random networks")
    parser.add_argument("--only", nargs="+", help="networks by name, such as W1 R3")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--quick", action="store_true", help="gcc only, peers at -O3 only")
    arguments = parser.parse_args()
    deployment, targets, parts = Deployment.of(cc="gcc"), Targets(), set(arguments.parts)
    cases = gather(arguments, deployment)
    builds = peers.PEER_BUILDS[:1] if arguments.quick else peers.PEER_BUILDS
    if parts & {"speed", "limits", "estimate"}:
        comparisons = {
            name: peers.compare(model, inputs, deployment, arguments.quick)
            for name, (model, inputs, _) in cases.items()
        }
    if "speed" in parts:
        speed(cases, comparisons, targets)
    if "limits" in parts:
        within_limits(cases, comparisons, deployment, targets)
    if "estimate" in parts:
        estimates(cases, comparisons, deployment, targets)
    if "conv" in parts:
        convolutions(deployment, list(dict.fromkeys(cc for cc, _ in builds)), targets)
    if "m0" in parts:
        cortex_m0(cases, Deployment.of(board="s32k118"), builds, targets)
    if "host" in parts:
        host(cases, targets)
    targets.conclude()


if __name__ == "__main__":
    main()
