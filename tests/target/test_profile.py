"""`profile` and the bare runner under it."""

import re
import struct
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from gesturec import CheckFailed, profile
from gesturec.codegen import generate_c
from gesturec.data import read_for, simulate_strokes, stroke_csv
from gesturec.model import save
from gesturec.target.bare import BareProgram
from gesturec.target.compilers import find_compiler
from gesturec.target.machine import LINKER_SCRIPT, Executable
from gesturec.target.profiling import measure
from support.networks import gesture_model, random_inputs
from support.programs import gesturec, gesturec_json, need
from support.targets import BACKENDS, deployment_for

MODEL = gesture_model()
GESTURES = simulate_strokes(60, 6, seed=0)


def bare_program(backend="fused"):
    deployment = deployment_for(backend, "m4-gcc")
    return BareProgram(MODEL, generate_c(MODEL, deployment), deployment)


def with_run(body):
    """The model's program, with other statements in `gesture_run`."""
    deployment = deployment_for("fused", "m4-gcc")
    program = generate_c(MODEL, deployment)
    source = '#include "gesture.h"\n#include <string.h>\n'
    source += 'const char *gesture_class_name(int32_t n) { return ""; }\n'
    source += f"int32_t gesture_run(const int8_t *input, int8_t *output, void *work) {{{body}}}"
    files = {"gesture.h": program.files["gesture.h"], "gesture.c": source}
    return BareProgram(MODEL, replace(program, files=files), deployment)


def test_the_mean_and_the_worst_case_hold_for_every_gesture():
    found, bare = profile(MODEL, GESTURES, cc="gcc"), bare_program()
    runs = [bare.run(given) for given in MODEL.quantize_inputs(read_for(MODEL, GESTURES)[1])]
    assert found.cycles_mean == pytest.approx(np.mean([run.cycles for run in runs]), 0.005)
    unseen = [*runs, *map(bare.run, random_inputs(MODEL.network, 20, seed=9))]
    without_data = profile(MODEL, cc="gcc")
    assert without_data.cycles_mean is None
    # Branches on single values, as in the classifier, can add a few cycles.
    assert max(run.cycles for run in unseen) <= without_data.cycles * 1.01
    assert max(run.cycles_with_flash for run in unseen) <= without_data.cycles_with_flash * 1.01


def test_the_command_prints_layers_that_add_up(tmp_path):
    model, data = save(MODEL, tmp_path / "model.safetensors"), tmp_path / "gestures.csv"
    data.write_text(stroke_csv(GESTURES.select(np.arange(3))))
    found = gesturec_json("profile", model, data)
    for figure in ("cycles", "cycles_with_flash", "macs", "weight_bytes"):
        assert sum(layer[figure] for layer in found["layers"]) == found[figure]
    assert all(layer["cycles"] > 0 for layer in found["layers"])
    assert found["cycles_mean"] <= found["cycles"] < found["cycles_with_flash"]
    assert found["latency_ms"] == pytest.approx(found["cycles_with_flash"] / 80_000)
    assert found["flash_bytes"] > found["weight_bytes"] / 2
    assert f"{found['cycles']:,}" in gesturec("profile", model, data).stdout


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("((int8_t *)work)[GESTURE_WORK_SIZE] = 0; return 0;", r"writes .* work\["),
        ("output[-1] = 0; return 0;", r"writes .* output\[-1\]"),
        ("*(int8_t *)input = 0; return 0;", r"writes .* input\[0\]"),
        ("return input[GESTURE_INPUT_SIZE + 4];", r"reads .* input\[121\]"),
        ("memset(output, 0, GESTURE_OUTPUT_SIZE); return 0;", "differs from the simulator"),
    ],
)
def test_faulty_code_gets_no_figures(body, message):
    with pytest.raises(CheckFailed, match=message):
        measure(MODEL, with_run(body))


def test_stack_and_static_data_count_as_ram():
    bare = with_run("static volatile char kept[100]; volatile char s[400]; return s[0] = kept[9];")
    stack_bytes = bare.run(np.zeros(117, np.int8)).stack_bytes
    assert 400 <= stack_bytes <= 416
    assert bare.ram_bytes(stack_bytes) == bare.program.work_bytes + 100 + stack_bytes


@pytest.mark.parametrize("backend", BACKENDS)
def test_qemu_counts_the_same_instructions(backend, tmp_path):
    qemu, bare = need("qemu-system-arm"), bare_program(backend)
    program, given = bare.program, random_inputs(MODEL.network, 1)[0]
    # Turn the FPU on, call the model with the input copied to RAM, and exit by semihosting.
    start = """.syntax unified; .thumb; .global start; .type start, %function
        start: ldr r0, =0xE000ED88; mov r1, #0xF00000; str r1, [r0]; isb
        ldr r0, =0x20010000; add r1, r0, #0x1000; add r2, r0, #0x2000; bl gesture_run
        movs r0, #0x18; ldr r1, =0x20026; bkpt 0xab"""
    library = {"library_sources": program.library_sources, "include_dirs": program.include_dirs}
    files = program.files | {"start.S": start + "\n"}
    built = Executable(
        find_compiler("gcc").link(files, "cortex-m4f", LINKER_SCRIPT, "start", **library)
    )
    image = bytearray(struct.pack("<2I", 0x2002_0000, built.address_of("start") | 1))
    for address, content in built.sections.items():
        image += bytes(address - len(image)) + content
    (tmp_path / "image").write_bytes(image)
    (tmp_path / "input").write_bytes(given.tobytes())
    version = subprocess.run([qemu, "--version"], capture_output=True, text=True).stdout
    older = int(re.search(r"version (\d+)", version)[1]) < 9
    options = "-singlestep" if older else "-accel tcg,one-insn-per-tb=on"
    options += " -M mps2-an386 -display none -monitor none -serial none -nic none -semihosting"
    options += " -kernel image -device loader,file=input,addr=0x20010000 -d exec,nochain -D log"
    subprocess.run([qemu, *options.split()], cwd=tmp_path, check=True, timeout=120)
    counted = (tmp_path / "log").read_bytes().count(b"Trace ") - len(start.split(";")[3:]) - 2
    assert bare.run(given).instructions == counted
