"""A space with its costs and limits, and the configs that fit."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

from gesturec_nas.errors import Infeasible
from gesturec_nas.space import Config, Space, key

Costs = dict[str, float]

_DESCENT_STARTS = 3
_DESCENT_PATIENCE = 150


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise error and the `objectives`, which name figures that `cost` gives without training.

    `cost` returns None for a config that cannot be built. `limits` are hard bounds on any of its
    figures. `starts` are partial configs to try first. Configs with one `cost_key` cost the same.
    """

    space: Space
    cost: Callable[[Config], Costs | None]
    objectives: Sequence[str]
    limits: Mapping[str, float] = field(default_factory=dict)
    starts: Sequence[Config] = ()
    cost_key: Callable[[Config], Hashable] = key
    _known: dict[Hashable, Costs | None] = field(default_factory=dict, init=False, repr=False)

    def costs(self, config: Config) -> Costs:
        """The config's figures; empty if it cannot be built."""
        identity = self.cost_key(config)
        if identity not in self._known:
            self._known[identity] = self.cost(config)
        return self._known[identity] or {}

    def fits(self, config: Config) -> bool:
        costs = self.costs(config)
        return bool(costs) and all(costs[name] <= limit for name, limit in self.limits.items())

    def feasible_sample(self, count: int, random: Random) -> list[Config]:
        """Up to `count` different configs within the limits; raises `Infeasible` if none is."""
        drawn = [self.space.complete(start, random) for start in self.starts]
        drawn += [self.space.sample(random) for _ in range(count)]
        found = {key(config): config for config in drawn if self.fits(config)}
        if not found:
            closest = self._descend(drawn, list(self.limits), random)
            if not self.fits(closest):
                raise self._explain(drawn, closest, random)
            found[key(closest)] = closest
        # Under tight limits few random draws fit, but the neighbours of those that do often will.
        for _ in range(2 * (count - len(found))):
            neighbour = self.space.mutate(random.choice(list(found.values())), random)
            if len(found) < count and self.fits(neighbour):
                found[key(neighbour)] = neighbour
        return list(found.values())

    def _explain(self, drawn: list[Config], closest: Config, random: Random) -> Infeasible:
        least = {}
        for name, limit in self.limits.items():
            costs = self.costs(self._descend([closest, *drawn], [name], random))
            if costs and costs[name] > limit:
                least[name] = costs[name]
        return Infeasible(least, self.costs(closest))

    def _descend(self, configs: list[Config], names: list[str], random: Random) -> Config:
        """Mutate the best few downhill, until one meets the named limits or none improves."""

        def excess(config: Config) -> float:
            costs = self.costs(config)
            over = (max(costs[n] - self.limits[n], 0) / (self.limits[n] or 1) for n in names)
            return sum(over) if costs else math.inf

        ends = []
        for config in sorted(configs, key=excess)[:_DESCENT_STARTS]:
            stalled = 0
            while stalled < _DESCENT_PATIENCE and excess(config) > 0:
                neighbour = self.space.mutate(config, random)
                stalled = 0 if excess(neighbour) < excess(config) else stalled + 1
                config = min(neighbour, config, key=excess)
            ends.append(config)
        return min(ends, key=excess)
