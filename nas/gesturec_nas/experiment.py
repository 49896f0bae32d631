"""The Ax experiment: which trials are running, which have failed, and what the rest scored."""

from collections import defaultdict

from ax.core import (
    ChoiceParameter,
    Data,
    Experiment,
    FixedParameter,
    Metric,
    MultiObjectiveOptimizationConfig,
    Objective,
    ParameterType,
    RangeParameter,
    SearchSpace,
)
from ax.core.data import DataRow

from gesturec_nas.problem import Problem
from gesturec_nas.space import Choice, Config, Parameter, Space, Value
from gesturec_nas.trial import Trial

ERROR = "error"
_SWITCH = "has_"
_TYPES = {
    bool: ParameterType.BOOL,
    int: ParameterType.INT,
    float: ParameterType.FLOAT,
    str: ParameterType.STRING,
}


class AxExperiment:
    """Holds a search in an `ax.Experiment`, whose trial indices are our trial numbers."""

    def __init__(self, problem: Problem) -> None:
        self._space = problem.space
        self._metrics = [ERROR, *problem.objectives]
        objective = Objective(
            ", ".join(f"-{name}" for name in self._metrics),
            metric_name_to_signature={name: name for name in self._metrics},
        )
        self.ax = Experiment(
            search_space=ax_search_space(problem.space),
            tracking_metrics=[Metric(name, lower_is_better=True) for name in self._metrics],
            optimization_config=MultiObjectiveOptimizationConfig(objective=objective),
        )

    def start(self, config: Config) -> None:
        self.ax.attach_trial([ax_parameters(self._space, config)])

    def finish(self, trial: Trial) -> None:
        if trial.error is None:
            self.ax.trials[trial.number].mark_failed(reason=trial.failure)
            return
        running = self.ax.trials[trial.number]
        figures = trial.costs | {ERROR: trial.error}
        rows = [
            DataRow(trial.number, running.arm.name, name, name, figures[name], float("nan"))
            for name in self._metrics
        ]
        self.ax.attach_data(Data(data_rows=rows))
        running.mark_completed()

    def configs(self) -> dict[int, Config]:
        return {
            number: {n: v for n, v in trial.arm.parameters.items() if n in self._space.parameters}
            for number, trial in self.ax.trials.items()
        }

    def running(self) -> list[int]:
        return sorted(self.ax.running_trial_indices)

    def errors(self) -> dict[int, float]:
        table = self.ax.lookup_data().df
        table = table[table["metric_name"] == ERROR]
        return dict(zip(table["trial_index"], table["mean"], strict=True))


def ax_search_space(space: Space) -> SearchSpace:
    """Ax wants a tree, so a parameter that several values enable gets a switch of its own."""
    children: dict[str, dict[Value, list[str]]] = defaultdict(lambda: defaultdict(list))
    switches = []
    for name, parameter in space.parameters.items():
        if _needs_switch(space, parameter):
            switches.append(Choice(_SWITCH + name, (False, True)))
            children[_SWITCH + name][True].append(name)
        elif parameter.when:
            children[parameter.when[0]][parameter.when[1][0]].append(name)
    everything = [*switches, *space.parameters.values()]
    return SearchSpace([_ax_parameter(p, dict(children[p.name]) or None) for p in everything])


def ax_parameters(space: Space, config: Config) -> Config:
    """A copy of `config` for Ax, which writes into what it is given."""
    switched = (p.name for p in space.parameters.values() if _needs_switch(space, p))
    values = {name: _kind(space.parameters[name])(value) for name, value in config.items()}
    return values | {_SWITCH + name: name in config for name in switched}


def _needs_switch(space: Space, parameter: Parameter) -> bool:
    if parameter.when is None:
        return False
    parent, values = parameter.when
    return len(values) != 1 or not space.parameters[parent].allows(values[0])


def _kind(parameter: Parameter) -> type:
    if isinstance(parameter, Choice):
        kinds = set(map(type, parameter.values))
        return float if float in kinds else kinds.pop()
    return int if parameter.whole else float


def _ax_parameter(parameter: Parameter, dependents: dict[Value, list[str]] | None) -> object:
    name, kind = parameter.name, _TYPES[_kind(parameter)]
    values = parameter.values if isinstance(parameter, Choice) else (parameter.low, parameter.high)
    if len(set(values)) == 1:
        return FixedParameter(name, kind, values[0], dependents=dependents)
    if isinstance(parameter, Choice):
        ordered = parameter.ordered or len(values) == 2
        return ChoiceParameter(
            name, kind, list(values), is_ordered=ordered, sort_values=True, dependents=dependents
        )
    return RangeParameter(name, kind, parameter.low, parameter.high, log_scale=parameter.log)
