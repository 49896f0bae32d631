"""What goes to a worker, what comes back, and what is kept."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from gesturec_nas.space import Config


@dataclass(frozen=True)
class Task:
    """One config to train. `inherited` is the artifact of the trial that it was mutated from."""

    number: int
    config: Config
    seed: int
    inherited: bytes | None = None
    cutoffs: Mapping[int, float] = field(default_factory=dict)
    interim: dict[int, float] = field(default_factory=dict)

    def keep_going(self, rung: int, error: float) -> bool:
        """Report the error so far at a fixed point of training. False means: wrap up now."""
        self.interim[rung] = float(error)
        return not error > self.cutoffs.get(rung, math.inf)


@dataclass(frozen=True)
class Outcome:
    """A positive error, and optionally the trained result to keep."""

    error: float
    artifact: bytes = b""


TrialFunction = Callable[[Task], Outcome | float]


@dataclass(frozen=True)
class Trial:
    """A finished trial. One that failed has no `error`, and `failure` says why."""

    number: int
    config: Config
    costs: dict[str, float]
    error: float | None = None
    failure: str | None = None
    parent: int | None = None
    interim: dict[int, float] = field(default_factory=dict)
    stopped_early: bool = False
    seconds: float = 0.0


def pareto_front(trials: Iterable[Trial], objectives: Sequence[str]) -> list[Trial]:
    """The trials that no other beats in error and in every objective, lowest error first."""
    front: list[Trial] = []
    scored = [trial for trial in trials if trial.error is not None]
    for trial in sorted(scored, key=lambda t: (t.error, [t.costs[name] for name in objectives])):
        if not any(no_costlier(better.costs, trial.costs, objectives) for better in front):
            front.append(trial)
    return front


def no_costlier(
    costs: Mapping[str, float], other: Mapping[str, float], objectives: Sequence[str]
) -> bool:
    return all(costs[name] <= other[name] for name in objectives)
