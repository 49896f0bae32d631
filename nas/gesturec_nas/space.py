"""Conditional search spaces: a parameter exists only while its parent takes certain values."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random

Value = bool | int | float | str
Config = dict[str, Value]


@dataclass(frozen=True)
class _Parameter:
    """`when=(parent, values)` makes it active only while an active `parent` has one of `values`."""

    name: str
    when: tuple[str, Sequence[Value]] | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Choice(_Parameter):
    """One of `values`. Numbers count as ordered, text and booleans do not."""

    values: Sequence[Value]

    @property
    def ordered(self) -> bool:
        return not any(isinstance(value, bool | str) for value in self.values)

    def allows(self, value: Value) -> bool:
        return value in self.values

    def sample(self, random: Random) -> Value:
        return random.choice(self.values)

    def nudge(self, value: Value, random: Random) -> Value:
        index = self.values.index(value)
        others = [n for n in range(len(self.values)) if n != index] or [index]
        weights = [1 / (n - index or 1) ** 2 if self.ordered else 1 for n in others]
        return self.values[random.choices(others, weights)[0]]

    def position(self, value: Value) -> float:
        return self.values.index(value) / max(len(self.values) - 1, 1)


@dataclass(frozen=True)
class Range(_Parameter):
    """A number from `low` to `high`; a whole one if both are `int`."""

    low: float
    high: float
    log: bool = False

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def allows(self, value: Value) -> bool:
        kinds = (int,) if self.whole else (int, float)
        return type(value) in kinds and self.low <= float(value) <= self.high

    def sample(self, random: Random) -> Value:
        if self.whole and not self.log:
            return random.randint(int(self.low), int(self.high))
        return self._at(random.random())

    def nudge(self, value: Value, random: Random) -> Value:
        return self._at(self.position(value) + random.gauss(0, 0.2))

    def position(self, value: Value) -> float:
        low, high, here = map(math.log if self.log else float, (self.low, self.high, float(value)))
        return (here - low) / (high - low or 1)

    def _at(self, position: float) -> Value:
        if self.log:
            value = self.low * (self.high / self.low) ** position
        else:
            value = self.low + (self.high - self.low) * position
        value = round(value) if self.whole else float(f"{value:.3g}")
        return min(max(value, self.low), self.high)


Parameter = Choice | Range


def key(config: Config) -> Hashable:
    return tuple(sorted(config.items()))


class Space:
    """Parameters, each listed after its parent. A config holds only the active ones."""

    def __init__(self, parameters: Iterable[Parameter]) -> None:
        self.parameters: dict[str, Parameter] = {}
        for parameter in parameters:
            if parameter.name in self.parameters:
                raise ValueError(f"{parameter.name} is listed twice")
            if parameter.when and not isinstance(self.parameters.get(parameter.when[0]), Choice):
                raise ValueError(f"{parameter.name} must come after its parent, a Choice")
            self.parameters[parameter.name] = parameter

    def complete(self, partial: Mapping[str, Value], random: Random) -> Config:
        """Keep the active values of `partial`, and draw those it lacks."""
        config: Config = {}
        for name, parameter in self.parameters.items():
            if parameter.when is None or config.get(parameter.when[0]) in parameter.when[1]:
                kept = name in partial and parameter.allows(partial[name])
                config[name] = partial[name] if kept else parameter.sample(random)
        return config

    def sample(self, random: Random) -> Config:
        return self.complete({}, random)

    def mutate(self, config: Config, random: Random) -> Config:
        """A neighbour: one to three values changed."""
        names = random.sample(list(config), min(random.randint(1, 3), len(config)))
        changes = {name: self.parameters[name].nudge(config[name], random) for name in names}
        return self.complete(config | changes, random)

    def narrowed(self, wishes: Mapping[str, Value | list[Value]]) -> "Space":
        """Fix a parameter to a value, a choice to a list, or a range to `[low, high]`."""
        parameters = dict(self.parameters)
        for name, wish in wishes.items():
            if name not in parameters:
                raise ValueError(f"there is no parameter {name!r}; use {', '.join(parameters)}")
            parameters[name] = _narrow(parameters[name], wish if isinstance(wish, list) else [wish])
        return Space(parameters.values())


def _narrow(parameter: Parameter, values: list[Value]) -> Parameter:
    name, fits = parameter.name, values and all(map(parameter.allows, values))
    if isinstance(parameter, Choice):
        if not fits:
            raise ValueError(f"{name} must be one or more of {list(parameter.values)}")
        return replace(parameter, values=[value for value in parameter.values if value in values])
    if not fits or len(values) > 2:
        raise ValueError(
            f"{name} must be a number, or [low, high], within {parameter.low} to {parameter.high}"
        )
    numbers = [int(value) if parameter.whole else float(value) for value in values]
    return replace(parameter, low=min(numbers), high=max(numbers))
