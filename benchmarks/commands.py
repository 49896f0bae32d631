"""Each quick command's wall time and peak memory, on 3,000 simulated gestures and on 30,000.

Needs a POSIX system, for the memory of a child process.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gesturec.cli.printing import print_table
from gesturec.data import simulate_strokes, stroke_csv
from targets import Targets

SIZES = (3000, 30_000)
COMMANDS = {
    "--help": 0.3,
    "generate MODEL -o c": 1,
    "build MODEL -o firmware": 3,
    "export MODEL -o model.onnx": None,
    "import model.onnx -o imported.safetensors": None,
    "predict MODEL DATA": 2,
    "evaluate MODEL DATA": None,
    "label MODEL DATA -o named.safetensors": None,
    "profile MODEL DATA": None,
    "verify MODEL DATA": None,
}
# A child's peak memory starts from its parent's, so a small process stands between.
STOPWATCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(command: str, model: Path, data: Path) -> tuple[float, float]:
    words = [str({"MODEL": model, "DATA": data}.get(word, word)) for word in command.split()]
    line = [sys.executable, "-c", STOPWATCH, sys.executable, "-m", "gesturec", *words]
    began = time.perf_counter()
    kilobytes = int(subprocess.check_output(line, cwd=data.parent))
    return time.perf_counter() - began, kilobytes / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path, help="a model for the default foil, or its run folder")
    model, targets = parser.parse_args().model.resolve(), Targets()
    rows = [["", *(f"{size:,} gestures" for size in SIZES)]]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{size}.csv") for size in SIZES]
        for size, path in zip(SIZES, files, strict=True):
            path.write_text(stroke_csv(simulate_strokes(size, 30, seed=size)))
        measure("build MODEL -o firmware", model, files[0])  # the target is for a warm build
        for command, wanted in COMMANDS.items():
            results = [measure(command, model, path) for path in files[: 1 + ("DATA" in command)]]
            cells = [f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in results]
            rows.append([command.split()[0], *cells, ""][:3])
            if wanted:
                targets.at_most(command.split()[0], wanted, results[0][0], "{:.2f} s")
    print_table(rows)
    targets.conclude()


if __name__ == "__main__":
    main()
