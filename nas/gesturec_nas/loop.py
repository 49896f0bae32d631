"""The search loop: propose, run, store, repeat."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import partial
from random import Random
from typing import Literal

from gesturec_nas.executors import Executor, InlineExecutor
from gesturec_nas.problem import Costs, Problem
from gesturec_nas.quiet import quiet_libraries
from gesturec_nas.store import TrialStore
from gesturec_nas.trial import Outcome, Task, Trial, TrialFunction, no_costlier

POOL_SIZE = 600
_LEAST_ERROR = 1e-9  # the model works on its logarithm
_HOPELESS_FACTOR = 1.5


def search(
    problem: Problem,
    train: TrialFunction,
    trials: int,
    *,
    seed: int = 0,
    store: TrialStore | None = None,
    executor: Executor | None = None,
    in_flight: int | None = None,
    kernel: Literal["arc", "matern"] = "arc",
    inherit: bool = True,
    stop_early: bool = True,
    on_trial: Callable[[Trial], None] = lambda trial: None,
) -> list[Trial]:
    """Run until `store` holds `trials` trials or the space is used up, and return them all.

    Trial n is chosen from the results of trials up to `n - in_flight`, never from whichever happen
    to have ended. So timing cannot change the result, and a search that is stopped and resumed, or
    extended, ends as an unbroken one would. `in_flight` defaults to the executor's workers.
    """
    store, executor = store or TrialStore(), executor or InlineExecutor()
    in_flight = in_flight or executor.workers
    if all(trial.error is None for trial in store.trials()):
        store.clear()  # when nothing worked the set-up was at fault, and may be mended by now
    runner = _Runner(train, store, executor, on_trial)
    if runner.ended.keys() >= set(range(trials)):
        return store.trials()
    pool = problem.feasible_sample(POOL_SIZE, Random(seed))

    with quiet_libraries():
        # Imported here so that workers, and limits that nothing meets, do not wait for Ax.
        from gesturec_nas.experiment import AxExperiment
        from gesturec_nas.proposer import Proposer

        experiment, proposer = AxExperiment(problem), Proposer(problem, pool, seed, kernel)

    for number in range(trials):
        known = [runner.result(earlier) for earlier in range(number - in_flight + 1)]
        with quiet_libraries():
            if known:
                experiment.finish(known[-1])
            if number in runner.ended:
                experiment.start(runner.ended[number].config)
                continue
            proposal = proposer.propose(experiment)
            if proposal is None:
                break
            config, parent = proposal
            experiment.start(config)
        trial = Trial(number, config, problem.costs(config), parent=parent if inherit else None)
        task = Task(
            number,
            config,
            seed=Random(f"{seed}/trial {number}").getrandbits(31),
            inherited=None if trial.parent is None else store.artifact(trial.parent),
            cutoffs=_cutoffs(trial.costs, known, problem.objectives) if stop_early else {},
        )
        runner.start(trial, task)
    runner.drain()
    return store.trials()


def _cutoffs(costs: Costs, known: Iterable[Trial], objectives: Sequence[str]) -> dict[int, float]:
    """A trial is hopeless once it lies far behind where a network that costs no more stood."""
    cutoffs: dict[int, float] = {}
    for rival in known:
        if rival.error is not None and no_costlier(rival.costs, costs, objectives):
            for rung, error in rival.interim.items():
                cutoffs[rung] = min(cutoffs.get(rung, math.inf), _HOPELESS_FACTOR * error)
    return cutoffs


class _Runner:
    """Hands trials to the executor and stores each as soon as it ends."""

    def __init__(
        self,
        train: TrialFunction,
        store: TrialStore,
        executor: Executor,
        on_trial: Callable[[Trial], None],
    ) -> None:
        self._train, self._store, self._executor, self._on_trial = train, store, executor, on_trial
        self._running: dict[Future[tuple[Trial, bytes]], Trial] = {}
        self.ended = {trial.number: trial for trial in store.trials()}

    def start(self, trial: Trial, task: Task) -> None:
        self._running[self._executor.submit(partial(_run, self._train, trial, task))] = trial
        self._collect(timeout=0)

    def result(self, number: int) -> Trial:
        while number not in self.ended:
            self._collect()
        return self.ended[number]

    def drain(self) -> None:
        while self._running:
            self._collect()

    def _collect(self, timeout: float | None = None) -> None:
        for future in wait(self._running, timeout, FIRST_COMPLETED).done:
            trial, artifact = self._running.pop(future), b""
            if lost := future.exception():
                trial = replace(trial, failure=str(lost))
            else:
                trial, artifact = future.result()
            self._store.add(trial, artifact)
            self.ended[trial.number] = trial
            self._on_trial(trial)


def _run(train: TrialFunction, trial: Trial, task: Task) -> tuple[Trial, bytes]:
    """What a worker does."""
    began = time.perf_counter()
    try:
        result = train(task)
        outcome = result if isinstance(result, Outcome) else Outcome(result)
        if not 0 <= outcome.error < math.inf:
            raise ArithmeticError(f"its error is {outcome.error}")
    except Exception as error:
        return replace(trial, failure=f"{type(error).__name__}: {error}"), b""
    return replace(
        trial,
        error=max(float(outcome.error), _LEAST_ERROR),
        interim=task.interim,
        stopped_early=any(e > task.cutoffs.get(rung, math.inf) for rung, e in task.interim.items()),
        seconds=time.perf_counter() - began,
    ), outcome.artifact
