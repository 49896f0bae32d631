"""Picks the next config: the best of a pool of candidates by expected hypervolume improvement."""

from collections.abc import Hashable
from random import Random

import torch

from gesturec_nas.experiment import AxExperiment
from gesturec_nas.hypervolume import expected_improvement
from gesturec_nas.problem import Problem
from gesturec_nas.space import Config, key
from gesturec_nas.surrogate import KernelName, log_costs, predict_log_error
from gesturec_nas.trial import Trial, pareto_front

Proposal = tuple[Config, int | None]  # and the Pareto point that it is a mutation of

_BLIND_TRIALS = 4
_MUTATIONS = 250
# The reference point lies this far beyond the costliest candidate. Nearer, and the most accurate
# networks, which users want most, would add almost no volume.
REFERENCE_COST = 2.0


class Proposer:
    """A proposal depends only on the seed and the experiment, so a resumed search repeats it."""

    def __init__(self, problem: Problem, pool: list[Config], seed: int, kernel: KernelName) -> None:
        self._problem, self._pool, self._seed, self._kernel = problem, pool, seed, kernel
        self._log_ceiling = log_costs(problem, pool).amax(dim=0)

    def propose(self, experiment: AxExperiment) -> Proposal | None:
        """None once every candidate has been tried."""
        configs, errors = experiment.configs(), experiment.errors()
        random = Random(f"{self._seed}/{len(configs)}")
        candidates: dict[Hashable, Proposal] = {key(c): (c, None) for c in self._pool}
        blind = len(errors) < 2 or len(configs) < max(_BLIND_TRIALS, len(self._problem.starts))
        if not blind:
            candidates |= self._mutations(configs, errors, random)
        for config in configs.values():
            candidates.pop(key(config), None)
        proposals = list(candidates.values())
        if blind or not proposals:
            return next(iter(proposals), None)
        gains = self._gains(configs, errors, experiment.running(), [c for c, _ in proposals])
        return proposals[int(gains.argmax())]

    def _mutations(
        self, configs: dict[int, Config], errors: dict[int, float], random: Random
    ) -> dict[Hashable, Proposal]:
        problem = self._problem
        scored = (Trial(n, configs[n], problem.costs(configs[n]), errors[n]) for n in errors)
        front = pareto_front(scored, problem.objectives)
        parents = random.choices(
            front, [1 / rank for rank in range(1, len(front) + 1)], k=_MUTATIONS
        )
        children = ((problem.space.mutate(p.config, random), int(p.number)) for p in parents)
        return {key(config): (config, n) for config, n in children if problem.fits(config)}

    def _gains(
        self,
        configs: dict[int, Config],
        errors: dict[int, float],
        running: list[int],
        candidates: list[Config],
    ) -> torch.Tensor:
        ended = [number for number in configs if number not in running]
        worst = max(errors.values())  # what a failed trial counts as
        log_errors = torch.tensor([errors.get(n, worst) for n in ended], dtype=torch.double).log()
        tried = [configs[number] for number in ended]
        untried = [configs[number] for number in running] + candidates
        mean, deviation = predict_log_error(self._problem, tried, log_errors, untried, self._kernel)

        # Running trials stand on the front at their predicted error, so that none is done twice.
        costs = (log_costs(self._problem, tried + untried) - self._log_ceiling).exp()
        believed = torch.cat([log_errors, mean[: len(running)]])
        known = torch.column_stack([believed, costs[: len(configs)]])
        reference = torch.full_like(known[0], REFERENCE_COST)
        reference[0] = log_errors.max()
        fresh = slice(len(running), None)
        return expected_improvement(
            known, reference, mean[fresh], deviation[fresh], costs[len(configs) :]
        )
