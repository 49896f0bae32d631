"""The gesture store as `generate --store` hands it to someone else's firmware."""

import shutil
import subprocess
from pathlib import Path

import gesturec
from support.networks import random_inputs
from support.programs import need


def test_an_outside_project_enrols_with_the_generated_folder_alone(encoder, tmp_path):
    cmake, _ = need("cmake"), need("g++")
    project = shutil.copytree(Path(__file__).with_name("enrolling_project"), tmp_path / "project")
    gesturec.generate(encoder, project / "model", store=True)
    subprocess.run([cmake, "-S", project, "-B", project / "build"], check=True)
    subprocess.run([cmake, "--build", project / "build"], check=True)
    inputs = random_inputs(encoder.network, 9)[-2:].tobytes()
    printed = subprocess.check_output([project / "build" / "enrolling"], input=inputs)
    assert printed.split() == [b"first", b"second"]


def test_without_the_option_nothing_needs_a_data_flash(encoder, tmp_path):
    files = gesturec.generate(encoder, tmp_path).files
    assert not any("board_flash" in file.read_text(encoding="utf-8") for file in files)
