"""MLPerf Tiny's keyword spotting and anomaly detection: fused against CMSIS-NN, in one run.

Our cycles are modelled, and every build's outputs are checked against the simulator. The exit
status is 1 if the target is missed. docs/exchange.md has the method and the results.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np

import gesturec
import peers
from gesturec.cli.printing import print_table
from gesturec.deployment import Deployment
from gesturec.model import load
from targets import Targets

BOARDS = {"kws_ref_model": "s32k142", "ad01_int8": "s32k144"}

# Milliseconds an inference on a NUCLEO-L4R5ZI, in the order of BOARDS; one submission each.
PUBLISHED_MS = {
    "v0.5 reference: TFLite Micro and CMSIS-NN": (181.9, 10.05),
    "v1.0 OctoML: microTVM and CMSIS-NN": (99.8, 8.60),
    "v1.0 ST: X-CUBE-AI 7.3.0": (75.1, 7.58),
    "v1.0 Plumerai": (71.7, 5.57),
}
PUBLISHED_CYCLES_A_MS = 120_000


def measure(path, board, builds):
    """CMSIS-NN at its best, and the fused build of each compiler."""
    with TemporaryDirectory() as folder:
        model = load(gesturec.import_model(path, Path(folder, "model"), board=board).model)
    inputs = np.random.default_rng(0).integers(-128, 128, (2, *model.network.input_shape), np.int8)
    deployment = Deployment.of(board=board)
    fused = {
        cc: peers.measure_fused(model, inputs, replace(deployment, cc=cc)) for cc in dict(builds)
    }
    return peers.measure_cmsis_nn(model, inputs, deployment, builds), fused


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds kws_ref_model.tflite and ad01_int8.tflite")
    parser.add_argument("--quick", action="store_true", help="gcc only, CMSIS-NN at -O3 only")
    arguments = parser.parse_args()
    builds = peers.PEER_BUILDS[:1] if arguments.quick else peers.PEER_BUILDS
    results = {
        name: measure(arguments.folder / f"{name}.tflite", board, builds)
        for name, board in BOARDS.items()
    }

    rows = [("model", "code", "cycles", "with flash waits", "flash bytes", "RAM bytes")]
    for name, (peer, fused) in results.items():
        codes = {f"CMSIS-NN, {peer.fastest}": peer} | {f"fused, {cc}": fused[cc] for cc in fused}
        for code, found in codes.items():
            figures = found.cycles, found.cycles_with_flash, found.flash_bytes, found.ram_bytes
            rows.append((f"{name} on {BOARDS[name]}", code, *(f"{n:,.0f}" for n in figures)))
    print("Modelled; for fused, the worst case")
    print_table(rows, text_columns=2)

    rows = [("MLPerf Tiny submission", *BOARDS)]
    for title, times in PUBLISHED_MS.items():
        rows.append((title, *(f"{ms * PUBLISHED_CYCLES_A_MS / 1e6:.3g} million" for ms in times)))
    print("\nCycles on silicon, as published: an STM32L4R5 (Cortex-M4) with its own flash waits")
    print_table(rows)

    targets = Targets()
    for cc in dict(builds):
        for figure, words in (("cycles", ""), ("cycles_with_flash", " with flash waits")):
            mean = geometric_mean(
                getattr(peer, figure) / getattr(fused[cc], figure)
                for peer, fused in results.values()
            )
            targets.at_least(f"fused against CMSIS-NN, geometric mean{words} ({cc})", 2, mean)
    targets.conclude()


if __name__ == "__main__":
    main()
