"""Each board: the build, the emulator's speed, and what measuring the foil costs the core.

Cycles are modelled, and host times are CPU time. docs/boards.md and docs/emulator.md have the
results. The exit status is 1 if a target is missed.
"""

import argparse
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from gesturec.board import built_in_boards
from gesturec.cli.printing import print_table
from gesturec.deployment import Deployment
from gesturec.link.connection import connect
from gesturec.link.inference import RemoteModel
from gesturec.model import load
from gesturec.model.foil_settings import SCAN_RATE
from gesturec.target.emulator import open_emulated
from gesturec.target.firmware import build_firmware
from targets import Targets

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.emulated import cycles_a_scan
from support.networks import gesture_model, random_inputs


def timed(work):
    """The result, and the CPU seconds of this process and of the compilers that it ran."""
    before = time.process_time() + sum(os.times()[2:4])
    result = work()
    return result, time.process_time() + sum(os.times()[2:4]) - before


def measure(model, deployment, count):
    board = deployment.board
    with TemporaryDirectory() as os.environ["GESTUREC_CACHE"]:
        firmware, cold = timed(lambda: build_firmware(model, deployment))
        _, warm = timed(lambda: build_firmware(model, deployment))
    scan_cycles = cycles_a_scan(board, deployment.cc)
    port, boot = timed(lambda: open_emulated(firmware.elf, board))
    _, live = timed(lambda: port.chip.run(2))
    inputs = random_inputs(model.network, count)
    with connect(port, patience=60) as connection:
        answers, seconds = timed(lambda: RemoteModel(connection, model).run(inputs))
    assert (answers.outputs == model.network.run(inputs).reshape(count, -1)).all()
    return count / seconds, (
        board.name,
        f"{cold:.1f} s",
        f"{warm:.2f} s",
        f"{boot:.2f} s",
        f"{answers.worst_cycles:,}",
        f"{count / seconds:,.0f}",
        f"{2 / live:.1f}x",
        f"{scan_cycles:,} ({scan_cycles * SCAN_RATE / board.clock_hz:.1%})",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", help="a foil model; by default a typical random one")
    parser.add_argument("--cc", choices=("gcc", "zig"))
    parser.add_argument("--inputs", type=int, default=2000)
    arguments = parser.parse_args()
    model = load(arguments.model) if arguments.model else gesture_model()
    targets = Targets()
    rows = [("board", "build", "again", "boot", "cycles", "inputs/s", "live", "cycles a scan")]
    for name in built_in_boards():
        rate, row = measure(model, Deployment.of(board=name, cc=arguments.cc), arguments.inputs)
        rows.append(row)
        if name == "s32k142":
            targets.at_least("inputs a second on the emulated S32K142", 500, rate, "{:,.0f}")
    print_table(rows)
    targets.conclude()


if __name__ == "__main__":
    main()
