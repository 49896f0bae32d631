"""Two generated models in someone else's CMake or Make project, called from C and from C++."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import gesturec
from gesturec.codegen.cmsis_nn.calls import FUNCTIONS
from gesturec.codegen.cmsis_nn.sources import find_library, sources_for
from gesturec.files import write_files
from support.networks import gesture_model, random_inputs
from support.programs import need

PROJECT = Path(__file__).with_name("outside_project")
MODELS = {"tap": (gesture_model(1), "fused"), "swipe": (gesture_model(2), "cmsis-nn")}


@pytest.fixture
def project(tmp_path):
    """Its copy of CMSIS-NN has only the sources that are called, which saves compiling the rest."""
    folder, library = tmp_path / "My Project (ü)", find_library(None)
    files = {path.name: path.read_bytes() for path in PROJECT.iterdir()}
    for path in (*library.glob("Include/**/*.h"), *sources_for(library, FUNCTIONS)):
        files[f"cmsis/{path.relative_to(library)}"] = path.read_bytes()
    write_files(folder, files | {"main.cpp": files["main.c"]})
    for name, (model, backend) in MODELS.items():
        gesturec.generate(model, folder / name, name=name, backend=backend)
    return folder


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout


def assert_both_callers_are_right(folder):
    models = [model for model, _ in MODELS.values()]
    inputs = random_inputs(models[0].network, 20)
    columns = []
    for model in models:
        outputs = model.network.run(inputs)
        columns += [outputs, model.classifier.classify(outputs)]
    expected = np.column_stack(columns).astype(np.int8).tobytes()
    for caller in ("from_c", "from_cpp"):
        assert run(folder / caller, input=inputs.tobytes()) == expected


def test_cmake(project):
    cmake, _ = need("cmake"), need("g++")
    run(cmake, "-S", project, "-B", project / "build", f"-DCMSIS_NN_DIR={project / 'cmsis'}")
    run(cmake, "--build", project / "build")
    assert_both_callers_are_right(project / "build")


def test_make(project):
    make, _ = need("make"), need("g++")
    lacking = subprocess.run([make], cwd=project, capture_output=True, text=True)
    assert lacking.returncode and "Set CMSIS_NN_DIR" in lacking.stderr
    run(make, "CMSIS_NN_DIR=cmsis", cwd=project)
    assert_both_callers_are_right(project)
