"""How few trials the search needs, how fast it suggests, how it scales, and whether limits hold.

    python benchmarks/search.py DATA [quality] [suggestion] [workers] [limits]

DATA is unlabelled gestures of nine classes, such as UCI's pendigits-orig.tra; 720 are drawn.
"""

import argparse
import json
import statistics
import tempfile
import time
from contextlib import redirect_stderr
from dataclasses import replace
from functools import partial
from io import StringIO
from pathlib import Path
from random import Random

import numpy as np

import gesturec
from gesturec.data import Dataset, read
from gesturec.deployment import Deployment
from gesturec.learn.recipe import prepare
from gesturec.model import FoilFrontEnd
from gesturec.pipeline.searching import OBJECTIVES, problem_for, train
from gesturec.pipeline.settings import Settings
from gesturec_nas import LocalExecutor, Problem, Trial, TrialStore, search
from gesturec_nas.trial import TrialFunction
from search_rivals import ax_default, random_search, tpe

GESTURES, CLUSTERS = 720, 9
OURS, THEIRS = 20, 40  # trials
DEPLOYMENT = Deployment.of(max_weights="6.13kB", max_ram="2.69kB", max_latency="0.55ms")
FOIL = FoilFrontEnd()


def digits_problem() -> Problem:
    """Without the known-good starting networks of `run`, which the rivals would lack."""
    learning = FOIL, FOIL.shape, "best", CLUSTERS, "power-of-two"
    settings = Settings("", *learning, 0, 1, "", "fused", DEPLOYMENT.limits, {})
    return replace(problem_for(settings, CLUSTERS, DEPLOYMENT), starts=())


def trainer(gestures: Dataset, effort: float) -> TrialFunction:
    lesson = prepare(gestures, FOIL, FOIL.shape, recipe="best", clusters=CLUSTERS, effort=0.3)
    return partial(train, lesson, effort, "cpu")


def hypervolume(points: np.ndarray, reference: np.ndarray) -> float:
    import moocore  # not the code that the search itself uses

    return float(moocore.hypervolume(points, ref=reference))


def quality(gestures: Dataset, arguments: argparse.Namespace) -> None:
    problem, train_one = digits_problem(), trainer(gestures, arguments.effort)
    ours = partial(search, trials=OURS)
    methods = {
        "gesturec": ours,
        "Random": partial(random_search, trials=THEIRS),
        "Optuna TPE": partial(tpe, trials=THEIRS),
        "Matern kernel": partial(ours, kernel="matern"),
        "No inherited weights": partial(ours, inherit=False),
        "No early stopping": partial(ours, stop_early=False),
        "Ax default": partial(ax_default, trials=OURS),
    }
    path = arguments.results
    results = json.loads(path.read_text()) if path and path.exists() else {}
    for name, method in methods.items():
        while len(results.setdefault(name, [])) < arguments.seeds:
            began = time.process_time()
            trials = method(problem, train_one, seed=len(results[name]))
            rows = [_objectives(trial, problem) for trial in trials]
            results[name].append({"points": rows, "seconds": time.process_time() - began})
            if path:
                path.write_text(json.dumps(results))
    for cost_reference in (2.0, 1.1):
        _print_quality(results, cost_reference)


def _objectives(trial: Trial, problem: Problem) -> list[float]:
    """Log error, then costs as shares of their limits. A failed or oversized trial adds nothing."""
    if trial.error is None or not problem.fits(trial.config):
        return [99.0] * 4
    return [np.log(trial.error), *(trial.costs[n] / problem.limits[n] for n in OBJECTIVES)]


def _print_quality(results: dict, cost_reference: float) -> None:
    random_errors = [point[0] for run in results["Random"] for point in run["points"]]
    reference = np.array([np.quantile(random_errors, 0.9), *[cost_reference] * 3])

    def median_curve(runs: list) -> np.ndarray:
        series = [np.array(run["points"]) for run in runs]
        curves = [[hypervolume(s[: n + 1], reference) for n in range(len(s))] for s in series]
        return np.median(curves, axis=0)

    curves = {name: median_curve(runs) for name, runs in results.items()}
    print(
        f"\nMedians of {len(results['Random'])} seeds; reference at {cost_reference} x the limits"
    )
    print(f"{'':22}  HV at 20  HV at 40  to reach Random  to reach TPE  least error  CPU s")
    for name, curve in curves.items():
        reached = [np.flatnonzero(curve >= curves[rival][-1]) for rival in ("Random", "Optuna TPE")]
        to_random, to_tpe = (str(hits[0] + 1) if len(hits) else "-" for hits in reached)
        at_40 = f"{curve[THEIRS - 1]:.3f}" if len(curve) >= THEIRS else "-"
        least = statistics.median(np.exp(min(run["points"])[0]) for run in results[name])
        seconds = statistics.median(run["seconds"] for run in results[name])
        print(
            f"{name:22}  {curve[OURS - 1]:8.3f}  {at_40:>8}  {to_random:>15}  {to_tpe:>12}"
            f"  {least:11.4f}  {seconds:5.0f}"
        )
    print(f"Target: gesturec reaches both within {OURS} trials")


def suggestion(gestures: Dataset, arguments: argparse.Namespace) -> None:
    problem, train_one = digits_problem(), trainer(gestures, 0.02)
    store, gaps, ended = TrialStore(), [], [time.process_time()]
    for trial in random_search(problem, train_one, 99, seed=0):
        store.add(trial, b"")

    def timed(task):
        gaps.append(time.process_time() - ended[-1])
        outcome = train_one(task)
        ended.append(time.process_time())
        return outcome

    search(digits_problem(), timed, 110, store=store, inherit=False)
    print(f"\nA suggestion at 100 to 110 trials, in CPU seconds (target: under 1): median "
          f"{statistics.median(gaps[1:]):.2f}, most {max(gaps[1:]):.2f}")  # fmt: skip


def workers(gestures: Dataset, arguments: argparse.Namespace) -> None:
    train_one, seconds = trainer(gestures, 1.0), []
    search(digits_problem(), lambda task: 1.0, 1)  # so that neither timing pays for importing Ax
    for count in (1, 2):
        began = time.perf_counter()
        with LocalExecutor(count) as executor:
            search(digits_problem(), train_one, 16, executor=executor, in_flight=3)
        seconds.append(time.perf_counter() - began)
    print(f"\n16 full trials: {seconds[0]:.0f} s on one worker, {seconds[1]:.0f} s on two, "
          f"{seconds[0] / seconds[1]:.2f} times as fast (target: 1.7)")  # fmt: skip


def limits(gestures: Dataset, arguments: argparse.Namespace) -> None:
    random, delivered, over, fullest = Random(0), 0, 0, 0.0
    for seed in range(20):
        wanted = {
            "flash_bytes": round(2500 * 10 ** random.random()),
            "weight_bytes": round(1000 * 10 ** random.random()),
            "ram_bytes": round(400 * 10 ** random.random()),
            "latency_ms": round(0.08 * 10 ** random.random(), 3),
        }
        options = dict(
            zip(
                ("max_flash", "max_weights", "max_ram", "max_latency"), wanted.values(), strict=True
            )
        )
        with tempfile.TemporaryDirectory() as folder, redirect_stderr(StringIO()):
            try:
                gesturec.run(
                    gestures.select(range(90)),
                    folder,
                    trials=3,
                    effort=0.02,
                    seed=seed,
                    workers=1,
                    **options,
                )
            except gesturec.CheckFailed as refusal:
                print(f"{wanted}: {refusal}")
                continue
            measured = gesturec.profile(folder)
        share = max(getattr(measured, name) / limit for name, limit in wanted.items())
        delivered, over, fullest = delivered + 1, over + (share > 1), max(fullest, share)
    print(f"\n20 random sets of limits: {delivered} models delivered, {over} over a limit "
          f"(target: 0); the fullest uses {fullest:.1%} of one")  # fmt: skip


def main() -> None:
    parts = {part.__name__: part for part in (quality, suggestion, workers, limits)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--effort", type=float, default=0.1, help="length of a quality trial")
    parser.add_argument("--results", type=Path, help="keep quality results here, to resume from")
    arguments = parser.parse_args()
    everything = read(arguments.data).without_labels()
    gestures = everything.select(np.random.default_rng(0).permutation(len(everything))[:GESTURES])
    for name in arguments.parts or parts:
        parts[name](gestures, arguments)


if __name__ == "__main__":
    main()
