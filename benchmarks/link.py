"""The serial path and the firmware application, on the emulated board.

Cycles and line rates are modelled, and the foil is simulated. The exit status is 1 if a target is
missed. docs/verify.md and docs/gesture-store.md have the results.
"""

import argparse
import io
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from elftools.elf.elffile import ELFFile

import gesturec
from gesturec import data
from gesturec.deployment import Deployment
from gesturec.link.connection import connect
from gesturec.link.enrolment import Examples, RemoteStore
from gesturec.link.feeding import feed, health
from gesturec.link.inference import RemoteModel
from gesturec.model import FoilFrontEnd, Model, load, save
from gesturec.model.foil_settings import SCAN_RATE
from gesturec.target.emulator import open_emulated
from gesturec.target.firmware import build_firmware
from targets import Targets

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.boards import NoisyLine
from support.networks import Builder, gesture_model

PARTS = ("clean", "noisy", "dead", "live", "enrolment", "size")


def powered(model, deployment, **options):
    return open_emulated(build_firmware(model, deployment).elf, deployment.board, **options)


def images(model, count):
    drawn = data.simulate_strokes(count, 50, seed=0)
    return drawn.inputs(model.front_end, model.network.input_shape)


def scans(model, count):
    return data.simulate_scans(data.simulate_strokes(count, 5, 1).strokes, model.front_end, 0)[0]


def clean_line(model, deployment, targets, count):
    port = powered(model, deployment)
    inputs, start = images(model, count), time.process_time()
    result = gesturec.verify(model, inputs, port=port, raw=0)
    processor_seconds = time.process_time() - start
    print(
        f"{result.checked:,} inputs of up to {result.cycles:,} cycles, {result.retries} retries; "
        f"{count / processor_seconds:.0f} a second of processor time, and "
        f"{count / port.chip.seconds:.0f} a second in modelled time at {port.baudrate} baud"
    )
    targets.at_most(f"mismatches in {result.checked:,} inputs", 0, result.mismatches, "{}")
    targets.at_least("inputs a second", 500, count / result.checks[-1].seconds, "{:,.0f}")


def noisy_line(model, deployment, targets, count):
    port = powered(model, deployment)
    line = NoisyLine(port, 0.01, reset=port.chip.reset, writes_between_resets=2000)
    result = gesturec.verify(model, images(model, count), port=line)
    print(
        f"{result.checked:,} inputs and {result.raw_scans:,} scans with {line.faults:,} byte "
        f"faults and {line.resets} resets: {result.retries:,} retries, "
        f"{result.checked / result.checks[1].seconds:.0f} inputs a second"
    )
    targets.at_most("wrong answers with 1% of bytes spoilt", 0, result.mismatches, "{}")


def dead_ports(model, targets):
    def babble(server):
        with suppress(OSError), server.accept()[0] as client:
            while True:
                client.sendall(b"$GPGGA,,,,,,0,00,,,M,,M,,*66\r\n")
                time.sleep(0.01)

    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "gesturec", "verify", save(model, Path(folder, "model"))]
        for kind, cause in (("silent", "is silent"), ("foreign", "not gesturec's protocol")):
            with socket.create_server(("127.0.0.1", 0)) as server:
                if kind == "foreign":
                    threading.Thread(target=babble, args=(server,), daemon=True).start()
                url, start = f"socket://127.0.0.1:{server.getsockname()[1]}", time.perf_counter()
                done = subprocess.run([*command, "--port", url], capture_output=True, text=True)
                seconds = time.perf_counter() - start
            assert done.returncode == 3 and cause in done.stderr, done.stderr
            targets.at_most(f"failing on a {kind} port", 5, seconds, "{:.1f} s")


def live_chain(model, deployment, targets):
    played, clock_hz = scans(model, 20), deployment.board.clock_hz
    with connect(powered(model, deployment)) as connection:
        gestures, figures = feed(RemoteModel(connection, model), played)
    mean = figures.front_end_cycles / len(played)
    print(f"a scan takes {mean:,.0f} cycles on average and {figures.worst_feed_cycles:,} at worst")
    share = figures.worst_feed_cycles * SCAN_RATE / clock_hz
    targets.at_most("processing the worst scan, of the core", 0.02, share, "{:.2%}")

    seen = gesturec.monitor(port=powered(model, deployment, scans=played), count=len(gestures))
    worst = max(gesture.cycles for gesture in seen.gestures)
    targets.at_most("withdrawal to answer", 1, 1000 * worst / clock_hz, "{:.3f} ms")


def enrolment(deployment, targets):
    foil = FoilFrontEnd()
    encoder = Model(foil, Builder(foil.shape, binary=True).dense(64).network)
    inputs, played = encoder.quantize_inputs(images(encoder, 52)), scans(encoder, 1)
    letters = {chr(ord("a") + n): Examples(inputs[2 * n : 2 * n + 2]) for n in range(26)}
    port = powered(encoder, deployment)
    with connect(port) as connection:
        remote, start = RemoteModel(connection, encoder), port.chip.seconds
        RemoteStore(connection).teach(encoder, letters)
        seconds = port.chip.seconds - start
        (full,) = feed(remote, played)[0].values()
        RemoteStore(connection).edit(clear=True)
        (empty,) = feed(remote, played)[0].values()
    print(f"matching 26 enrolled gestures of 64 values adds {full.cycles - empty.cycles:,} cycles")
    targets.at_most("enrolling 26 gestures, in modelled time", 5, seconds, "{:.1f} s")


def size(deployment, targets):
    """With the least of models, so that the deepest stack is the application's own."""
    foil = FoilFrontEnd()
    builder = Builder(foil.shape, binary=True).dense(4)
    least = Model(foil, builder.network, builder.classifier(1, reject=False))
    firmware, played = build_firmware(least, deployment), scans(least, 4)
    port = open_emulated(firmware.elf, deployment.board, scans=played[:1])
    with connect(port) as connection:
        store = RemoteStore(connection)
        inputs = least.quantize_inputs(data.trace(played, foil).strokes.images(foil, foil.shape))
        store.teach(least, {"first": Examples(inputs[:2])})
        store.edit(follow=True)
        feed(RemoteModel(connection, least), played[:100])
    port.chip.play(played)
    gesturec.monitor(port=port, count=2)
    with TemporaryDirectory() as folder:
        gesturec.record(Path(folder, "raw.csv"), port=port, count=1)
    with connect(port) as connection:
        stack = health(connection).stack_bytes

    symbols = ELFFile(io.BytesIO(firmware.elf)).get_section_by_name(".symtab").iter_symbols()
    model_flash = sum(one["st_size"] for one in symbols if one.name.startswith("gesture_"))
    model_ram = firmware.program.work_bytes + least.network.input_size + least.network.output_size
    print(f"the application has {firmware.ram_bytes - model_ram:,} bytes of data, {stack} of stack")
    flash, ram = firmware.flash_bytes - model_flash, firmware.ram_bytes - model_ram + stack
    targets.at_most("flash without the model", 12 * 1024, flash, "{:,} B")
    targets.at_most("RAM without the model", 3 * 1024, ram, "{:,} B")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a foil model; else one with random weights")
    parser.add_argument("--inputs", type=int, default=100_000)
    parser.add_argument("--cc", choices=("gcc", "zig"))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    model, targets = load(options.model or gesture_model()), Targets()
    deployment = Deployment.of(cc=options.cc)
    parts = {
        "clean": lambda: clean_line(model, deployment, targets, options.inputs),
        "noisy": lambda: noisy_line(model, deployment, targets, options.inputs // 10),
        "dead": lambda: dead_ports(model, targets),
        "live": lambda: live_chain(model, deployment, targets),
        "enrolment": lambda: enrolment(deployment, targets),
        "size": lambda: size(deployment, targets),
    }
    for name in options.only:
        parts[name]()
    targets.conclude()


if __name__ == "__main__":
    main()
