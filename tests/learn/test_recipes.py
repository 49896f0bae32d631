"""Both recipes from gestures to a model, at a small share of their usual effort."""

import subprocess
import sys
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs

from gesturec import scoring
from gesturec.data import Dataset, Strokes
from gesturec.errors import CheckFailed, InputError
from gesturec.learn import spaces
from gesturec.learn.recipe import Lesson, finish, train_trial
from gesturec.model import REJECTED, Multiplier, Shift, file
from support.lessons import (
    DENSE,
    SMALL_CAE,
    config_for,
    lesson_for,
    strokes,
    v_measure,
    vectors_of,
)

BRIEF = 0.002


@pytest.fixture(scope="module")
def lesson():
    return lesson_for(strokes(), effort=0.15)


@pytest.fixture(scope="module")
def trial(lesson):
    return train_trial(lesson, config_for("best", SMALL_CAE, pruning=0.25), 0, effort=0.15)


@pytest.fixture(scope="module")
def model(lesson, trial):
    return finish(lesson, config_for("best", SMALL_CAE), trial.model, 0, effort=0.04).model


def test_the_best_recipe_beats_the_papers_on_new_people(model):
    paper = train_trial(lesson_for(strokes(), recipe="paper"), config_for("paper", SMALL_CAE), 0)
    assert paper.model.network.input_shape == (13, 13, 1)
    assert paper.error == paper.pixel_error < 0.15
    assert len(paper.stability) == 9
    assert 0.25 < v_measure(paper.model, strokes(1)) < 0.88 < v_measure(model, strokes(1))


def test_int8_decides_as_float_does(model):
    inputs = strokes(1).inputs(model.front_end, model.network.input_shape)
    integer = model.classes().classify(vectors_of(model, strokes(1)), reject=False)
    assert (scoring.float_classes(model, inputs) == integer).mean() > 0.98


def test_scribbles_are_rejected_and_gestures_are_not(model):
    walks = np.random.default_rng(0).normal(size=(300, 1, 12, 2)).cumsum(axis=2)
    scribbles, gestures = (
        (model.classes().classify(vectors_of(model, dataset)) == REJECTED).mean()
        for dataset in (Dataset(strokes=Strokes.of(walks)), strokes(1))
    )
    assert scribbles > 0.7
    assert gestures < 0.1


def test_the_error_tells_a_good_network_from_a_bad_one(lesson, trial):
    poor = train_trial(lesson, config_for("best", DENSE, dense1_units=8), 0, effort=BRIEF)
    assert 0 < 2 * trial.error < poor.error
    assert v_measure(trial.model, strokes(1)) > v_measure(poor.model, strokes(1))


def test_whole_people_are_held_out(lesson):
    users = np.array(strokes().users)
    held_out = lesson.gestures.held_out
    assert held_out.any()
    assert not set(users[held_out]) & set(users[~held_out])


def test_inheriting_gives_a_head_start(lesson, trial):
    config = config_for("best", SMALL_CAE, hidden_units=32, learning_rate=0.008)
    heir = train_trial(lesson, config, 1, inherit=trial.model, effort=BRIEF)
    assert heir.error < train_trial(lesson, config, 1, effort=BRIEF).error / 2


@pytest.mark.parametrize("recipe", ["best", "paper"])
def test_a_trial_that_is_stopped_still_gives_its_pruned_model(recipe, lesson):
    lesson = lesson if recipe == "best" else lesson_for(strokes(), recipe=recipe)
    config, rungs = config_for(recipe, SMALL_CAE, pruning=0.5), []
    stopped = train_trial(
        lesson, config, 0, keep_going=lambda rung, _: bool(rungs.append(rung)), effort=BRIEF
    )
    assert rungs == [0]
    assert stopped.model.network.shapes[1][2] == config["conv1_channels"]


@pytest.mark.parametrize("recipe", ["best", "paper"])
def test_labels_play_no_part_and_the_seed_decides(recipe):
    def model_bytes(labels, seed=0):
        lesson = lesson_for(replace(dataset, labels=labels), recipe=recipe, seed=seed)
        config = config_for(recipe, SMALL_CAE)
        trained = train_trial(lesson, config, seed, effort=BRIEF)
        return file.to_bytes(finish(lesson, config, trained.model, seed, effort=BRIEF / 5).model)

    dataset = strokes().select(range(90))
    shuffled = tuple(Random(0).sample(dataset.labels, len(dataset)))
    assert model_bytes(dataset.labels) == model_bytes(shuffled) == model_bytes(None)
    assert model_bytes(None) != model_bytes(None, seed=1)


@pytest.mark.parametrize("recipe", ["best", "paper"])
@pytest.mark.parametrize(("scheme", "rescale"), [("power-of-two", Shift), ("linear", Multiplier)])
def test_a_skeleton_is_as_large_as_the_trained_model(recipe, scheme, rescale, tmp_path):
    made = lesson_for(strokes().select(range(60)), recipe=recipe, clusters=4, quantization=scheme)
    (tmp_path / "lesson").write_bytes(file.to_bytes(made))
    lesson, random = file.read(tmp_path / "lesson", Lesson), Random(recipe + scheme)
    options = {"recipe": recipe, "clusters": 4, "quantization": scheme}
    drawn = [spaces.space(recipe).sample(random) for _ in range(5)]
    plans = [spaces.skeleton(c, lesson.inputs.front_end, (13, 9, 1), **options) for c in drawn]
    assert any(plans)
    for config, plan in zip(drawn, plans, strict=True):
        if plan:
            model = train_trial(lesson, config, 0, effort=BRIEF).model
            assert (model.weight_bytes, model.macs) == (plan.weight_bytes, plan.macs)
            assert model.network.shapes == plan.network.shapes
            assert model.network.binary_input and plan.network.binary_input
            assert isinstance(model.network.layers[0].rescale, rescale)


def test_real_handwriting_as_images():
    digits = load_digits()
    dataset = Dataset(arrays=digits.images.astype(np.float32), labels=tuple(digits.target))
    lesson = lesson_for(dataset.select(range(900)), clusters=10, effort=0.15)
    config = config_for("best", DENSE, dense1_units=64)
    model = train_trial(lesson, config, 0, effort=0.1).model
    assert v_measure(model, dataset.select(range(900, 1797))) > 0.8


@pytest.mark.parametrize(("scale", "scheme"), [(1e-4, "power-of-two"), (1e4, "linear")])
def test_ready_vectors_at_any_scale_with_the_count_unknown(scale, scheme):
    vectors, labels = make_blobs(200, 12, centers=5, random_state=0)
    dataset = Dataset(arrays=(vectors * scale).astype(np.float32), labels=tuple(labels))
    lesson = lesson_for(dataset, clusters="auto", quantization=scheme, effort=0.04)
    config = config_for("best", DENSE)
    model = train_trial(lesson, config, 0, effort=0.01).model
    assert lesson.clusters == 5
    assert min(lesson.stability) > 0.9
    assert v_measure(finish(lesson, config, model, 0, effort=0.003).model, dataset) > 0.97


@pytest.mark.parametrize("recipe", ["best", "paper"])
@pytest.mark.parametrize(("count", "clusters"), [(2, 2), (2, "auto"), (9, 9), (12, 3)])
def test_a_handful_from_one_person_gives_a_model(recipe, count, clusters):
    dataset = replace(strokes().select(range(count)), users=("ann",) * count)
    lesson = lesson_for(dataset, recipe=recipe, clusters=clusters)
    trained = train_trial(lesson, config_for(recipe, SMALL_CAE), 0, effort=BRIEF)
    assert len(trained.model.classes().names) == len(trained.stability) == lesson.clusters
    assert 0 < trained.error <= 1


@pytest.mark.parametrize(
    ("indices", "options", "message"),
    [
        (range(5), {}, "5 gestures are too few for 9 clusters"),
        ([0] * 20, {"clusters": "auto"}, "all the gestures look the same"),
        ([0, 1, 2] * 9, {}, "only 3 of the gestures look different"),
        (range(20), {"clusters": 1}, "--clusters must be auto or a number from 2"),
        (range(20), {"recipe": "fast"}, "choose best or paper"),
        (range(20), {"quantization": "int4"}, "choose power-of-two or linear"),
    ],
)
def test_what_cannot_be_learned_is_refused(indices, options, message):
    with pytest.raises(InputError, match=message):
        lesson_for(strokes().select(indices), **options)


def test_divergence_is_reported(lesson):
    with pytest.raises(CheckFailed, match="diverged"):
        train_trial(lesson, config_for("best", DENSE) | {"learning_rate": 1e30}, 0, effort=BRIEF)


def test_the_space_is_described_without_torch():
    code = "import sys, gesturec.learn.spaces; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
