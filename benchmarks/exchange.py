"""Import every model in a folder, verify it on the emulated board, and export it again.

Inputs are seeded noise. int8 TFLite models are compared with the reference kernels, and each export
is run in onnxruntime or TFLite. The exit status is 1 if a target is missed. docs/exchange.md has
the results.
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import gesturec
from gesturec.cli.printing import print_table
from gesturec.convert import readers
from gesturec.model import load
from targets import Targets

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.foreign import normal, run_onnx, run_tflite


def difference(outputs, expected):
    steps = np.abs(outputs.astype(int) - expected)
    return f"{np.mean(steps > 0):.3%}, by {steps.max()}" if steps.any() else "none"


def measure(path, result, real, folder):
    """How each export differs, and the mismatches on the board and with the reference kernels."""
    count = len(real)
    model = load(result.model)
    form = model.network.input
    if result.numbers == "kept":
        # Noise of every strength, so that outputs neither vanish nor all saturate.
        real *= form.scale * np.geomspace(1, 128, count).reshape(-1, *[1] * (real.ndim - 1))
    stored = form.quantize(real)
    real = form.dequantize(stored)
    outputs = gesturec.predict(model, real).outputs
    on_board = gesturec.verify(model, real[:: count // 20], board=result.board).mismatches
    with_source = 0
    if result.numbers == "kept" and path.suffix == ".tflite":
        with_source = int((run_tflite(path, stored, before_softmax=True) != outputs).sum())
    onnx, tflite = (gesturec.export(model, folder / f"m.{end}").file for end in ("onnx", "tflite"))
    exported = run_onnx(onnx, real), run_tflite(tflite, stored), run_tflite(tflite, stored, "AUTO")
    return [difference(each, outputs) for each in exported], on_board, with_source


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds ONNX, Keras and TFLite files")
    parser.add_argument("--inputs", type=int, default=1000, help="how many for each model")
    arguments = parser.parse_args()
    rows = [("model", "numbers", "board", "import s", "onnxruntime", "TFLite reference", "default")]
    mismatches = np.zeros(2, int)
    for path in sorted(arguments.folder.iterdir()):
        with TemporaryDirectory() as folder:
            try:
                real = normal(max(arguments.inputs, 20), readers.read(path).input_shape)
                start = time.process_time()
                result = gesturec.import_model(path, Path(folder, "model"), data=real)
            except gesturec.GesturecError as refusal:
                print(f"{path.name} is refused: {refusal}")
                continue
            facts = result.quantization or result.numbers, result.board
            seconds = f"{time.process_time() - start:.2f}"
            differences, *counts = measure(path, result, real, Path(folder))
        rows.append((path.name, *facts, seconds, *differences))
        mismatches += counts
    print("\nOutputs of the exported files that differ from ours, and the largest difference")
    print_table(rows, text_columns=3)
    targets = Targets()
    targets.at_most("mismatches between board and simulator", 0, mismatches[0], "{}")
    targets.at_most("int8 TFLite outputs unlike the reference kernels'", 0, mismatches[1], "{}")
    targets.conclude()


if __name__ == "__main__":
    main()
