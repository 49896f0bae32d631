"""Run cppcheck's MISRA C:2012 add-on on generated C, the firmware and the board drivers.

It fails on any finding whose rule docs/integration.md does not list for that kind of code.
"""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from gesturec.codegen import generate_c
from gesturec.deployment import Deployment
from gesturec.files import write_files
from gesturec.target.board_code import FIRMWARE, board_defines, board_sources, read_sources

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from support.networks import gesture_model, random_model  # noqa: E402

CORTEX_M4 = ["__GNUC__", "__ARM_FEATURE_DSP", "__thumb2__", "__ARMEL__"]
RANDOM_MODELS = (3, 8, 21)


def findings(files, defines):
    """Each finding's rule and place. A finding of cppcheck's own has its name for a rule."""
    with TemporaryDirectory() as folder:
        write_files(folder, files)
        command = ["cppcheck", "--quiet", "--addon=misra", "--std=c99", "--inline-suppr", "-I."]
        command += ["--platform=arm32-wchar_t4", "--template={id} {file}:{line}"]
        command += [f"-D{define}" for define in defines]
        command += [name for name in files if name.endswith(".c")]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    if done.stdout.strip():
        sys.exit(f"cppcheck could not finish:\n{done.stdout}")
    return [line.removeprefix("misra-c2012-").split(" ", 1) for line in done.stderr.splitlines()]


def generated(model, name, **options):
    files = generate_c(model, Deployment.of(**options), name).files
    return {file: text for file, text in files.items() if file.startswith((name, "gesturec"))}


def jobs():
    """The kind of code, its files and its macros."""
    files = generated(gesture_model(), "gesture")
    header = {"gesture.h": files["gesture.h"]}
    files |= generated(random_model(RANDOM_MODELS[0]), "library", backend="cmsis-nn")
    for seed in RANDOM_MODELS:
        files |= generated(random_model(seed), f"model{seed}")
    yield "generated", files, CORTEX_M4
    yield "generated", generated(gesture_model(), "gesture", board="s32k118"), ["GESTUREC_PORTABLE"]
    files = read_sources(FIRMWARE) | header
    for folder in ("app", "store"):
        files |= read_sources(FIRMWARE / folder, f"{folder}/")
    yield "firmware", files, CORTEX_M4
    board = Deployment.of().board
    yield "drivers", board_sources(board), [*CORTEX_M4, *board_defines(board)]


def main():
    if ["8.4", "a.c:1"] not in findings({"a.c": "void f(void) {}\n"}, []):
        sys.exit("the MISRA add-on does not work: it passed a function with no prototype")
    manual = (ROOT / "docs/integration.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (\d+\.\d+) \|[^|]*\|([^|]*)\|", manual, re.MULTILINE)
    listed = {(kind.strip(), rule) for rule, kinds in rows for kind in kinds.split(",")}
    counts, unlisted = Counter(), []
    for kind, files, defines in jobs():
        for rule, place in findings(files, defines):
            counts[kind, rule] += 1
            if (kind, rule) not in listed:
                unlisted.append(f"{kind}: rule {rule} at {place}")
    print(f"{counts.total()} findings, {len(unlisted)} of them not listed", *unlisted, sep="\n")
    for kind, rule in sorted(listed - counts.keys()):
        print(f"listed but not found: rule {rule} in {kind} code")
    sys.exit(bool(unlisted))


if __name__ == "__main__":
    main()
