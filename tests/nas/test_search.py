import os
import sqlite3
import statistics
import time
from dataclasses import replace
from random import Random

import pytest

from gesturec_nas import LocalExecutor, Outcome, SearchError, Task, TrialStore, search
from support.toy_search import SPACE, error, problem


def timeless(trials):
    return [replace(trial, seconds=0) for trial in trials]


def test_the_search_keeps_the_limits_and_beats_random_draws(capfd):
    limited = problem(size=400)
    trials = search(limited, error, 16)
    assert max(trial.costs["size"] for trial in trials) <= 400
    assert len({str(trial.config) for trial in trials}) == 16

    drawn = [error(Task(0, config, 0)) for config in limited.feasible_sample(200, Random(1))]
    assert statistics.median(t.error for t in trials[8:]) < statistics.quantiles(drawn, n=4)[0]
    assert capfd.readouterr() == ("", "")


def test_an_interrupted_then_extended_search_equals_an_unbroken_one(tmp_path):
    def interrupted(task):
        if task.number == 6:
            raise KeyboardInterrupt
        return error(task)

    def counted(task):
        ran.append(task.number)
        return error(task)

    ran, path = [], tmp_path / "search.sqlite"
    with pytest.raises(KeyboardInterrupt):
        search(problem(), interrupted, 8, store=TrialStore(path), in_flight=2)
    search(problem(), counted, 8, store=TrialStore(path), in_flight=2)
    resumed = search(problem(), counted, 10, store=TrialStore(path), in_flight=2)
    assert ran == [6, 7, 8, 9]
    assert timeless(resumed) == timeless(search(problem(), error, 10, in_flight=2))


def test_workers_and_their_timing_do_not_change_the_result():
    def uneven(task):
        time.sleep(0.3 * (task.number % 3 == 0))
        return error(task)

    with LocalExecutor(2) as executor:
        parallel = search(problem(), uneven, 9, executor=executor, in_flight=3)
    assert timeless(parallel) == timeless(search(problem(), error, 9, in_flight=3))


def test_trials_that_raise_diverge_or_die_are_recorded_and_the_rest_go_on():
    def unlucky(task):
        if task.number == 1:
            os._exit(9)
        return {2: lambda: 1 / 0, 5: lambda: float("nan")}.get(task.number, lambda: error(task))()

    with LocalExecutor(2) as executor:
        trials = search(problem(), unlucky, 9, executor=executor)
    failures = {trial.number: trial.failure for trial in trials if trial.error is None}
    assert len(trials) == 9
    assert failures.keys() == {1, 2, 5}
    assert "died" in failures[1] and "ZeroDivisionError" in failures[2] and "nan" in failures[5]


def test_a_mutation_receives_its_parents_artifact():
    def train(task):
        inherited[task.number] = task.inherited
        return Outcome(error(task), f"weights {task.number}".encode())

    inherited = {}
    trials = search(problem(), train, 12, inherit=True)
    expected = {t.number: None if t.parent is None else b"weights %d" % t.parent for t in trials}
    assert inherited == expected
    assert any(expected.values())


def test_a_trial_far_behind_a_no_costlier_one_is_stopped():
    def train(task):
        interim = {0: 0.1, 1: 0.11}.get(task.number, 0.9)
        return interim / 2 if task.keep_going(0, interim) else interim

    same_cost = replace(problem(), space=SPACE.narrowed({"family": "linear"}))
    trials = search(same_cost, train, 3, stop_early=True)
    assert [(t.error, t.stopped_early) for t in trials] == [(0.05, 0), (0.055, 0), (0.9, 1)]


def test_a_small_space_ends_the_search_early():
    space = SPACE.narrowed({"family": "dense", "first": [4, 5], "rate": 0.01})
    trials = search(replace(problem(), space=space), error, 10)
    assert sorted(trial.config["first"] for trial in trials) == [4, 5]


def test_a_full_disk_loses_no_finished_trial(tmp_path):
    def train(task):
        return Outcome(error(task), bytes(20_000))

    store = TrialStore(tmp_path / "search.sqlite")
    store._database.execute("PRAGMA max_page_count = 14")
    with pytest.raises(SearchError, match="full"):
        search(problem(), train, 4, store=store)
    reopened = TrialStore(tmp_path / "search.sqlite")
    assert len(reopened.trials()) == 2
    assert len(search(problem(), train, 4, store=reopened)) == 4


def test_a_damaged_or_newer_store_is_refused(tmp_path):
    (tmp_path / "damaged").write_text("not a database, but long enough to be read as one" * 9)
    with pytest.raises(SearchError, match="damaged"):
        TrialStore(tmp_path / "damaged")
    sqlite3.connect(tmp_path / "newer").execute("PRAGMA user_version = 2")
    with pytest.raises(SearchError, match="version 2"):
        TrialStore(tmp_path / "newer")
