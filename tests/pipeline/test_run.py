"""`run` as users meet it, on very short trainings."""

import json
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest

import gesturec
from gesturec import CheckFailed, InputError
from gesturec.data import simulate_strokes, stroke_csv
from gesturec.deployment import Deployment
from gesturec.model import digest, load
from gesturec.pipeline import delivery
from gesturec.pipeline.folder import RunFolder
from gesturec_nas import Trial
from support.programs import gesturec as command
from support.programs import gesturec_json

QUICK = {"effort": 0.02, "trials": 5, "max_weights": "3kB", "max_ram": "2kB", "workers": 1}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK.items()]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    strokes = simulate_strokes(180, 6, seed=0)
    (folder / "train.csv").write_text(stroke_csv(strokes))
    (folder / "unlabelled.csv").write_text(stroke_csv(strokes.without_labels()))
    (folder / "test.csv").write_text(stroke_csv(simulate_strokes(90, 5, seed=1)))
    (folder / "few.csv").write_text(stroke_csv(strokes.select(range(5))))
    return folder


@pytest.fixture(scope="module")
def finished(data):
    run = data / "My Project (ü)"
    return run, gesturec_json(
        "run", data / "train.csv", "--test", data / "test.csv", "-o", run, *FLAGS
    )


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "moved")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_a_run_is_verified_scored_and_within_its_limits(finished, data):
    run, result = finished
    assert (result["trials"], result["checked"], result["mismatches"]) == (5, 90, 0)
    assert result["profile"]["weight_bytes"] <= 3000 and result["profile"]["ram_bytes"] <= 2000
    scores = gesturec.evaluate(run, data / "test.csv").v_measure
    assert result["v_measure"] == scores | {"board": scores["int8"]}
    assert json.loads((run / "metrics.json").read_text())["profile"] == result["profile"]
    assert f"{scores['int8']:.3f}" in (run / "report.html").read_text(encoding="utf-8")


def test_later_commands_repeat_the_runs_c_and_firmware(finished, tmp_path):
    gesturec.generate(finished[0], tmp_path / "c")
    gesturec.build(finished[0], tmp_path / "firmware")
    for folder in "c", "firmware":
        assert contents(tmp_path / folder) == contents(finished[0] / folder)


def test_stored_limits_do_not_stop_another_back_end(finished):
    assert gesturec.verify(finished[0], backend="cmsis-nn", raw=0).mismatches == 0


def test_ctrl_c_kill_two_workers_and_no_labels_give_the_same_model(finished, data, tmp_path):
    arguments = ["run", data / "unlabelled.csv", "-o", tmp_path, *FLAGS, "--workers=2"]
    for stop, status in (signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL):
        process = psutil.Popen(
            [sys.executable, "-m", "gesturec", *arguments],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
        next(line for line in process.stderr if line.startswith("Trial"))
        family = process.children(recursive=True)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
        assert process.wait() == status
        deadline = time.monotonic() + 30
        while any(map(is_working, family)):
            assert time.monotonic() < deadline, "a worker outlived the command"
            time.sleep(0.1)

    done = command(*arguments, "--json")
    assert done.stderr.count("Trial ") <= 3
    assert json.loads(done.stdout)["v_measure"] is None
    assert digest(load(tmp_path)) == digest(load(finished[0]))


def is_working(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_repeated_run_trains_nothing_and_keeps_the_users_names(copy, data, capsys):
    gesturec.label(copy, {0: "swipe"}, copy)
    gesturec.run(data / "train.csv", copy, **QUICK)
    assert "rial" not in capsys.readouterr().err
    assert load(copy).classifier.names[0] == "swipe"
    assert "SWIPE" in (copy / "c" / "gesture.h").read_text()


def test_more_trials_extend_a_run(copy, data):
    with RunFolder(copy).trials() as store:
        before = store.trials()
    assert gesturec.run(data / "train.csv", copy, **QUICK | {"trials": 6}).trials == 6
    with RunFolder(copy).trials() as store:
        assert store.trials()[:5] == before


@pytest.mark.parametrize(
    ("source", "change", "named"),
    [
        ("test.csv", {}, "DATA"),
        ("train.csv", {"seed": 1, "clusters": 4}, "--clusters, --seed"),
        ("train.csv", {"max_ram": "3kB"}, "--max-ram"),
        ("train.csv", {"space": {"family": "dae"}}, "--space"),
    ],
)
def test_other_data_or_settings_are_refused(copy, data, source, change, named):
    before = contents(copy)
    with pytest.raises(InputError, match=f"different {named}:"):
        gesturec.run(data / source, copy, **QUICK | change)
    assert contents(copy) == before


def test_a_folder_in_use_or_of_other_files_is_refused(copy, data, tmp_path):
    with RunFolder(copy).locked(), pytest.raises(InputError, match="another command"):
        gesturec.run(data / "train.csv", copy, **QUICK)
    (tmp_path / "firmware").mkdir()
    with pytest.raises(InputError, match="holds firmware"):
        gesturec.run(data / "train.csv", tmp_path, **QUICK)


@pytest.mark.parametrize("name", ["run.json", "search/trials.sqlite", "search/lesson.safetensors"])
def test_a_damaged_run_is_named(copy, data, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        gesturec.run(data / "train.csv", copy, **QUICK)


def test_an_impossible_limit_names_a_least_that_is_possible(data, tmp_path):
    done = command("run", data / "train.csv", "-o", tmp_path / "run", "--max-weights=50", status=1)
    assert "--max-weights (50 bytes)" in done.stderr
    assert not (tmp_path / "run").exists()
    least = int(done.stderr.split("least possible is ")[1].split()[0].replace(",", ""))
    options = QUICK | {"max_weights": least, "trials": 1}
    assert gesturec.run(data / "train.csv", tmp_path, **options).profile.weight_bytes == least


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("few.csv", {}, "too few for 9 clusters"),
        ("train.csv", {"clusters": 0}, "--clusters"),
        ("train.csv", {"trials": 0}, "--trials"),
        ("train.csv", {"effort": float("nan")}, "--effort"),
        ("train.csv", {"recipe": "mine"}, "no recipe"),
        ("train.csv", {"space": {"depth": 2}}, "no parameter 'depth'"),
        ("train.csv", {"space": "missing.toml"}, "TOML file"),
        ("train.csv", {"test": np.zeros((3, 7))}, "shape"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(data, tmp_path, source, options, message):
    with pytest.raises(InputError, match=message):
        gesturec.run(data / source, tmp_path / "run", **QUICK | options)
    assert not (tmp_path / "run").exists()


def test_the_papers_recipe_with_a_fixed_network_on_cmsis_nn(data, tmp_path):
    space = tmp_path / "space.toml"
    space.write_text(
        '\ufeffFamily = "DAE"\r\ndense1_units = 16\ndense2 = false\nlatent = 8\n', "utf-8"
    )
    options = {"recipe": "paper", "backend": "cmsis-nn", "space": space, "effort": 0.05}
    result = gesturec.run(data / "train.csv", tmp_path / "run", trials=1, **options)
    assert (result.network, result.mismatches) == ("dense 16, dense 8", 0)
    assert result.paper_formulas["latency_ms"] == pytest.approx(2 * (169 * 16 + 16 * 8) / 80_000)


def test_any_point_of_the_front_can_be_deployed(copy, tmp_path):
    points = gesturec_json("pareto", copy)["points"]
    assert [point["error"] for point in points] == sorted(point["error"] for point in points)
    smallest = min(points, key=lambda point: point["weight_bytes"])
    picked = gesturec.pareto(copy, tmp_path / "small.safetensors", pick=smallest["trial"])
    assert load(picked.model).weight_bytes == smallest["weight_bytes"]
    with pytest.raises(InputError, match="trial 99"):
        gesturec.pareto(copy, tmp_path / "none", pick=99)


def test_a_model_is_delivered_only_if_its_measured_figures_fit(finished, monkeypatch):
    def larger_than_estimated(*arguments, **options):
        measured = gesturec.profile(*arguments, **options)
        return replace(measured, flash_bytes=measured.flash_bytes + 600)

    model = load(finished[0])
    fastest = gesturec.profile(model).flash_bytes
    monkeypatch.setattr(delivery, "profile", larger_than_estimated)
    fitted, measured = delivery.within_limits(model, Deployment.of(max_flash=fastest + 300))
    assert gesturec.profile(fitted).flash_bytes + 600 == measured.flash_bytes <= fastest + 300
    with pytest.raises(CheckFailed, match="over --max-latency"):
        delivery.within_limits(model, Deployment.of(max_latency="1us"))


@pytest.mark.parametrize(
    ("final_errors", "winner"),
    [({0: 0.1, 2: 0.2}, 0), ({0: 0.3, 2: 0.2}, 2), ({1: 0.1, 2: 0.2}, 1), ({2: 0.9}, 2)],
)
def test_a_winner_with_inherited_weights_must_beat_the_best_without(final_errors, winner):
    class Judged(delivery.Deliverer):
        def deliver(self, trial):
            if trial.number not in final_errors:
                raise delivery.OverLimit("too large")
            return delivery.Delivery(trial, None, final_errors[trial.number], (), None)

    trials = [Trial(0, {}, {}, 0.5), Trial(1, {}, {}, 0.6), Trial(2, {}, {}, 0.4, parent=0)]
    assert Judged(None, None, None, "cpu").best_of(trials).trial.number == winner


def test_one_impossible_limit_does_not_inflate_the_least_of_another(data, tmp_path):
    def refusal(**limits):
        with pytest.raises(CheckFailed) as raised:
            gesturec.run(data / "train.csv", tmp_path, max_flash=200, **limits)
        return str(raised.value)

    assert refusal(max_latency="0.05ms", max_ram=10) == refusal()
