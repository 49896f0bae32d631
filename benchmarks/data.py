"""Reading speeds, the foil front end's cost on the chip, and what the foil costs in V-measure.

Cycles are modelled and the foil is simulated. The exit status is 1 if a target is missed.
docs/data.md and docs/foil.md have the results.
"""

import argparse
import math
import struct
import subprocess
import sys
import time
from dataclasses import replace
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from gesturec import data, evaluate
from gesturec.board import load_board
from gesturec.data.cutting import cut
from gesturec.model import FoilFrontEnd, load
from gesturec.model.foil_settings import SCAN_RATE
from gesturec.target.compilers import find_compiler
from gesturec.target.machine import LINKER_SCRIPT, Executable, Machine
from gesturec.target.trace import RAM_START
from targets import Targets

FOIL = FoilFrontEnd()
FOIL_GESTURE = 2


def seconds(*arguments):
    """The best of three fresh processes, imports included."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def reading(folder, model, targets):
    digits = data.simulate_strokes(30_000, 40, seed=0)
    usual = digits.select(range(3000))
    scans, _ = data.simulate_scans(usual.strokes, FOIL, seed=0)
    recording = cut(scans[:1_000_000], FOIL, "the recording")
    recording = replace(recording, labels=usual.labels[: len(recording)])
    (folder / "scans.csv").write_text(data.recording_csv(recording))
    (folder / "usual.csv").write_text(data.stroke_csv(usual))
    (folder / "large.csv").write_text(data.stroke_csv(digits))
    (folder / "pictures").mkdir()
    for number, image in enumerate(usual.strokes.images(FOIL)):
        Image.fromarray(image[..., 0] * 255).save(folder / "pictures" / f"{number}.png")

    def to_images(name):
        script = "import sys, gesturec.data as d; f = d.parse_foil('9x13'); "
        return seconds("-c", script + "d.read(sys.argv[1]).inputs(f, f.shape)", folder / name)

    targets.at_most("a million scans to images", 3, to_images("scans.csv"), "{:.2f} s")
    for title, name in [
        ("3,000 stroke gestures", "usual.csv"),
        ("30,000 stroke gestures", "large.csv"),
        ("3,000 PNG files", "pictures"),
    ]:
        print(f"{title} to images: {to_images(name):.2f} s")
    peer = seconds("-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", folder / "scans.csv")
    print(f"pandas.read_csv alone on the million scans: {peer:.2f} s")
    if model:
        spent = seconds("-m", "gesturec", "predict", model, folder / "usual.csv")
        targets.at_most("predict on 3,000 gestures", 2, spent, "{:.2f} s")

    points, pen_down = digits.strokes.resampled(48)
    start = time.process_time()
    data.draw(points, pen_down, FOIL)
    rate = len(digits) / (time.process_time() - start)
    targets.at_least("gestures of 48 points drawn a second", 100_000, rate, "{:,.0f}")


class FoilOnChip:
    """foil.c, built for size as in the firmware. Cycles include wait states, from a cold cache."""

    _STATE, _CONFIG, _IMAGE, _SCAN, _PIXELS, _END = (RAM_START + 2048 * n for n in range(6))

    def __init__(self, board, compiler):
        firmware = resources.files("gesturec.firmware")
        files = {name: (firmware / name).read_text() for name in ("foil.c", "foil.h")}
        files["size.c"] = '#include "foil.h"\nfoil_state state;\n'
        script = f"{LINKER_SCRIPT}EXTERN(foil_init foil_draw state)\n"
        link = find_compiler(compiler).link
        self.code = Executable(link(files, board.core, script, "foil_feed", compact=files))
        self.state_bytes = self.code.ram_end - RAM_START
        self._timing = board.flash_timing
        self._machine = Machine(self.code, board.core, self._END, detailed=True)

    def play(self, scans, foil):
        """The cycles of each scan, and from each withdrawal's scan to its finished image."""
        settings = (foil.columns, foil.rows, foil.touch_counts, foil.lift_scans)
        self._machine.write(self._CONFIG, struct.pack("<BBHH", *settings))
        self._machine.write(self._IMAGE, struct.pack("<HHB?bb", *foil.shape, foil.directions, 1, 0))
        self._call("foil_init", self._CONFIG)
        feeding, drawing, images = [], [], b""
        for scan in scans:
            self._machine.write(self._SCAN, scan.tobytes())
            event, cycles = self._call("foil_feed", self._SCAN)
            feeding.append(cycles)
            if event == FOIL_GESTURE:
                drawing.append(cycles + self._call("foil_draw", self._IMAGE, self._PIXELS)[1])
                images += self._machine.read(self._PIXELS, math.prod(foil.shape))
        if images != data.trace(scans, foil).strokes.images(foil).tobytes():
            sys.exit("the chip's images differ from the host's")
        return feeding, drawing

    def _call(self, name, *arguments):
        result, trace = self._machine.call(self.code.address_of(name), [self._STATE, *arguments])
        blocks = trace.timed_blocks(self._timing)
        return result, sum(spent + stalled for _, spent, stalled in blocks)


def on_chip(compiler, targets):
    board = load_board()
    chip = FoilOnChip(board, compiler)
    targets.at_most("front end code", 3000, chip.code.flash_bytes, "{:,} B")
    targets.at_most("front end state", 900, chip.state_bytes, "{:,} B")
    scribble = np.random.default_rng(0).uniform(0, 1, (60, 2)) * (FOIL.columns, FOIL.rows)
    scenes = {
        "digits": data.simulate_strokes(9, 9, seed=0).strokes,
        "a 5 s scribble": data.Strokes.of([[scribble]]),
    }
    for name, strokes in scenes.items():
        scans, _ = data.simulate_scans(strokes, FOIL, seed=0)
        for foil in FOIL, replace(FOIL, directions=True):
            feeding, drawing = chip.play(scans, foil)
            title = f"withdrawal to image, {name}{', directions' * foil.directions}"
            targets.at_most(title, 0.3, 1000 * max(drawing) / board.clock_hz, "{:.3f} ms")
        load_of = np.array(feeding) * SCAN_RATE / board.clock_hz
        targets.at_most(f"mean scan's share of the core, {name}", 0.02, load_of.mean(), "{:.2%}")
        targets.at_most(f"worst scan's share of the core, {name}", 0.02, load_of.max(), "{:.2%}")


def through_the_foil(model, strokes, targets):
    foil = model.front_end
    clean = evaluate(model, strokes).v_measure["int8"]
    print(f"V-measure on {len(strokes):,} clean gestures: {clean:.4f}")
    usual = data.simulate_recording(strokes, foil, seed=0)
    scans = usual.recording.scans.copy()
    scans[:, [foil.rows // 2, foil.rows + foil.columns // 2]] = 0
    damaged = cut(scans, foil, "the recording")
    origins = np.searchsorted(usual.recording.spans[:, 1], damaged.recording.spans[:, 0])
    for name, played in {
        "noise 3, drift 30": usual,
        "noise 10, drift 100": data.simulate_recording(strokes, foil, 0, noise=10, drift=100),
        "middle row and column dead": replace(damaged, labels=usual.select(origins).labels),
    }.items():
        score = evaluate(model, played).v_measure["int8"]
        print(f"{name}: {len(played):,} gestures found, V-measure {score:.4f}")
        targets.at_most(f"V-measure lost, {name}", 0.02, clean - score, "{:.4f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a model file or run folder for stroke data")
    parser.add_argument("--strokes", type=Path, help="labelled test gestures for that model")
    parser.add_argument("--cc", choices=("gcc", "zig"))
    parser.add_argument("--only", choices=("reading", "chip", "foil"))
    options = parser.parse_args()
    if options.only == "foil" and not (options.model and options.strokes):
        parser.error("--only foil needs --model and --strokes")
    targets = Targets()
    if options.only in (None, "reading"):
        with TemporaryDirectory() as folder:
            reading(Path(folder), options.model, targets)
    if options.only in (None, "chip"):
        on_chip(options.cc, targets)
    if options.only in (None, "foil") and options.model and options.strokes:
        through_the_foil(load(options.model), data.read(options.strokes), targets)
    targets.conclude()


if __name__ == "__main__":
    main()
