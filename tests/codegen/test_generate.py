"""The `generate` command."""

from pathlib import Path

import pytest

from gesturec import InputError
from gesturec.commands.generate import generate
from gesturec.model import save
from support.networks import gesture_model
from support.programs import gesturec, gesturec_json


def test_another_process_writes_the_same_bytes(tmp_path):
    path = save(gesture_model(), tmp_path / "model.safetensors")
    printed = gesturec_json("generate", path, "-o", tmp_path / "first", "--name", "tap")
    written = generate(path, tmp_path / "second", name="tap").files
    assert {"tap.c", "tap.h", "foil.c", "foil.h", "CMakeLists.txt"} <= {
        file.name for file in written
    }
    assert [Path(file).read_bytes() for file in printed["files"]] == [
        f.read_bytes() for f in written
    ]


def test_a_limit_that_nothing_meets_fails_and_writes_nothing(tmp_path):
    path = save(gesture_model(), tmp_path / "model.safetensors")
    done = gesturec("generate", path, "-o", tmp_path / "c", "--max-ram", "100", status=1)
    assert "--max-ram" in done.stderr
    assert not (tmp_path / "c").exists()


@pytest.mark.parametrize("name", ["", "2tap", "a-b", "ü", "../up", "tap\n", "foil", "stdint"])
def test_a_name_that_c_cannot_take_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="--name"):
        generate(gesture_model(), tmp_path, name=name)
