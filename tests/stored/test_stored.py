"""Files as each format version wrote them. They are never remade: every release must open them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import gesturec
from gesturec.model import digest, encoder_digest, load

VERSION_1 = Path(__file__).parent / "version-1"
EXPECTED = json.loads((VERSION_1 / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_keeps_its_answers_and_the_hashes_that_boards_know_it_by(name):
    model = load(VERSION_1 / name)
    inputs = (np.arange(3 * model.network.input_size) ** 2 % 251 - 125).astype(np.int8)
    inputs &= 1 if model.network.binary_input else -1
    assert EXPECTED[name] == {
        "digest": digest(model).hex(),
        "encoder": encoder_digest(model).hex(),
        "outputs": model.network.run(inputs.reshape(3, -1)).tolist(),
    }


def test_a_stored_run_can_be_listed_and_extended(tmp_path):
    run = shutil.copytree(VERSION_1 / "run", tmp_path / "run")
    assert [point.network for point in gesturec.pareto(run).points] == ["dense 8, dense 3"]
    space = {"family": "dae", "dense1_units": 8, "dense2": False}
    settings = {"clusters": 3, "effort": 0.002, "max_ram": "2kB", "space": space}
    result = gesturec.run(VERSION_1 / "gestures.csv", run, trials=2, workers=1, **settings)
    assert (result.trials, result.failed_trials, result.mismatches) == (2, 0, 0)
