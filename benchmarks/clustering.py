r"""How well gestures are found without labels, for people whom the model has never seen.

    python benchmarks/clustering.py pendigits-orig.tra pendigits-orig.tes \
        --digilets digilets.csv --mmg finger.csv [--fixed] [--only digits rejection] [--keep DIR]

The first two files are those of UCI data set 81, uncompressed. The others are stroke CSV files
with `label` and `user`. Every model comes from `gesturec.run` and is scored on the emulated board.
"""

import argparse
import tempfile
import time
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random
from statistics import median

import numpy as np
from scipy.stats import spearmanr

import gesturec
from gesturec.data import Dataset, read, split
from gesturec.learn import spaces
from gesturec.learn.recipe import train_trial
from gesturec.model import digest, load
from gesturec.pipeline.folder import RunFolder
from gesturec.pipeline.results import RunResult
from targets import Targets

GESTURES = 720
DIGITS = list("123456789")
LIMITS = {"max_weights": "6.13kB", "max_ram": "2.69kB", "max_latency": "0.55ms"}
# Narrowed so that it also meets the limits with 16 clusters, or with linear quantization.
FIXED_NETWORK = spaces.starting_points("best")[4] | {"hidden_units": 24}
CORRELATED_TRIALS = 20
CORRELATED_EFFORT = 0.3
TARGETS = Targets()


def show(name: str, value: float, least: float | None = None, most: float | None = None) -> None:
    print(f"{name}: {value:.4g}", flush=True)
    if least is not None:
        TARGETS.at_least(name, least, value, "{:.4g}")
    if most is not None:
        TARGETS.at_most(name, most, value, "{:.4g}")


@cache
def digits_of(path: Path) -> Dataset:
    dataset = read(path)
    return dataset.select(np.isin(dataset.labels, DIGITS))


def drawn(dataset: Dataset, count: int, seed: int, odds: np.ndarray | None = None) -> Dataset:
    chances = None if odds is None else odds / odds.sum()
    rng = np.random.default_rng(seed)
    return dataset.select(rng.choice(len(dataset), min(count, len(dataset)), False, chances))


@dataclass(frozen=True)
class Benchmark:
    training_file: Path
    test_file: Path
    digilets_file: Path | None
    mmg_file: Path | None
    folder: Path
    fixed: bool
    seeds: range
    other_seeds: range

    def digits(self) -> None:
        results = [self._digits_run(seed) for seed in self.seeds]
        scores = [result.v_measure["board"] for result in results]
        show("digits: median V-measure on the board", median(scores), least=0.93)
        show("digits: worst seed", min(scores), least=0.9)
        losses = [result.v_measure["float"] - result.v_measure["int8"] for result in results]
        show("digits: largest loss from float to int8", max(losses), most=0.003)
        show("digits: mismatches", sum(result.mismatches for result in results), most=0)
        for figure, most in ("weight_bytes", 6130), ("ram_bytes", 2690), ("latency_ms", 0.55):
            show(f"digits: {figure}", max(getattr(r.profile, figure) for r in results), most=most)

    def rejection(self) -> None:
        results = [self._digits_run(seed) for seed in self.seeds]
        lost = [result.rejected_share for result in results]
        show("rejection: test digits, median share", median(lost), most=0.05)
        show("rejection: test digits, worst seed", max(lost))
        if self.mmg_file:
            symbols = read(self.mmg_file)
            shares = [gesturec.evaluate(result.model, symbols).rejected_share for result in results]
            show("rejection: MMG symbols, median share", median(shares), least=0.8)
            show("rejection: MMG symbols, worst seed", min(shares))

    def digilets(self) -> None:
        if self.digilets_file:
            self._by_person("digilets", digits_of(self.digilets_file), least=0.96)

    def mmg(self) -> None:
        if self.mmg_file:
            self._by_person("mmg", read(self.mmg_file), least=0.98)

    def unbalanced(self) -> None:
        """The commonest digit is five times as frequent as the rarest; the seed decides which."""
        training = digits_of(self.training_file)
        places = np.searchsorted(DIGITS, training.labels)
        orders = (np.random.default_rng(seed).permutation(9) for seed in self.other_seeds)
        odds = (np.geomspace(1, 5, 9)[order][places] for order in orders)
        self._variant("unbalanced", [drawn(training, GESTURES, *pair) for pair in enumerate(odds)])

    def few(self) -> None:
        training = digits_of(self.training_file)
        self._variant("200-gestures", [drawn(training, 200, seed) for seed in self.other_seeds])

    def many(self) -> None:
        self._variant("all-gestures", [digits_of(self.training_file) for _ in self.other_seeds])

    def auto(self) -> None:
        self._variant("auto", list(map(self._sample, self.other_seeds)), clusters="auto")

    def linear(self) -> None:
        self._variant("linear", list(map(self._sample, self.other_seeds)), quantization="linear")

    def paper(self) -> None:
        self._variant("paper", list(map(self._sample, self.other_seeds)), recipe="paper")

    def correlation(self) -> None:
        """Random networks within the size limit, each trained briefly on the lesson of seed 0."""
        lesson = RunFolder(self._digits_run(0).model.parent).lesson()
        space, random, rows = spaces.space("best"), Random(0), []
        while len(rows) < CORRELATED_TRIALS:
            config, inputs = space.sample(random), lesson.inputs
            plan = spaces.skeleton(
                config, inputs.front_end, inputs.shape, recipe="best", clusters=9
            )
            if plan and plan.weight_bytes <= 6130:
                trained = train_trial(lesson, config, len(rows), effort=CORRELATED_EFFORT)
                score = gesturec.evaluate(trained.model, digits_of(self.test_file)).v_measure
                rows.append((score["int8"], -trained.error, -trained.pixel_error))
        scores, *errors = zip(*rows, strict=True)
        for name, error in zip(("search error", "per-pixel error"), errors, strict=True):
            show(f"rank correlation of low {name} with V-measure", spearmanr(scores, error)[0])

    def cost(self) -> None:
        """Fresh default runs, whatever `--fixed` says. Give this part two idle cores."""
        import resource

        def timed(training: Dataset) -> tuple[float, bytes]:
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                result = gesturec.run(training, folder, workers=2)
                return time.perf_counter() - start, digest(load(result.model))

        seconds, model = timed(self._sample(0))
        show("cost: seconds of a default run on 720 gestures", seconds, most=600)
        own, worker = (
            resource.getrusage(who).ru_maxrss * 1024 / 1e9
            for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )
        show("cost: GB, the peaks of all three processes added up", own + 2 * worker, most=2)
        longer, _ = timed(digits_of(self.training_file))
        show("cost: time on all gestures over that on 720", longer / seconds, most=2)
        _, again = timed(replace(self._sample(0), labels=None))
        show("cost: the same model again, without labels", model == again, least=1)

    def _sample(self, seed: int) -> Dataset:
        return drawn(digits_of(self.training_file), GESTURES, seed)

    @cache  # noqa: B019 - there is one benchmark
    def _digits_run(self, seed: int) -> RunResult:
        return self._run("digits", self._sample(seed), digits_of(self.test_file), seed)

    def _variant(self, name: str, samples: list[Dataset], **options: str) -> None:
        test = digits_of(self.test_file)
        results = [self._run(name, each, test, n, **options) for n, each in enumerate(samples)]
        show(f"{name}: median V-measure", median(r.v_measure["board"] for r in results))

    def _by_person(self, name: str, dataset: Dataset, least: float) -> None:
        scores, clusters = [], len(set(dataset.labels))
        for seed in self.other_seeds:
            known, unseen = map(dataset.select, split(dataset, 0.35, seed))
            assert not set(known.users) & set(unseen.users)
            result = self._run(name, drawn(known, GESTURES, seed), unseen, seed, clusters=clusters)
            scores.append(result.v_measure["board"])
        show(f"{name}: median V-measure on unseen people", median(scores), least=least)

    def _run(self, name: str, training: Dataset, test: Dataset, seed: int, **options) -> RunResult:
        if self.fixed and "recipe" not in options:
            options |= {"trials": 1, "space": FIXED_NETWORK}
        output = self.folder / f"{name}-{seed}"
        result = gesturec.run(training, output, test=test, seed=seed, **LIMITS, **options)
        scores = ", ".join(f"{form} {score:.4f}" for form, score in result.v_measure.items())
        print(
            f"  {name}, seed {seed}: {scores}; {result.rejected_share:.1%} rejected; "
            f"{result.clusters} clusters; {result.network}",
            flush=True,
        )
        return result


def main() -> None:
    parts = [name for name in vars(Benchmark) if not name.startswith("_")]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("training", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--digilets", type=Path)
    parser.add_argument("--mmg", type=Path)
    parser.add_argument("--fixed", action="store_true", help="train one network, with no search")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", type=int, default=5, help="for digits and rejection")
    parser.add_argument("--other-seeds", type=int, default=3, help="for the other parts")
    parser.add_argument("--keep", type=Path, help="keep the runs here, and go on from them")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(
            given.training,
            given.test,
            given.digilets,
            given.mmg,
            given.keep or Path(scratch),
            given.fixed,
            range(given.seeds),
            range(given.other_seeds),
        )
        for part in given.only:
            getattr(benchmark, part)()
    if len(TARGETS.rows) > 1:
        TARGETS.conclude()


if __name__ == "__main__":
    main()
