"""Other searches on the same problem and trial function, for `search.py`."""

from random import Random

from gesturec_nas import Choice, Config, Problem, Task, Trial
from gesturec_nas.experiment import ERROR, AxExperiment
from gesturec_nas.quiet import quiet_libraries
from gesturec_nas.trial import TrialFunction

_AX_INITIAL_TRIALS = 5
_UNBUILDABLE = 1000  # times the limits


def _trained(
    problem: Problem, train: TrialFunction, config: Config, number: int, seed: int
) -> Trial:
    error = train(Task(number, config, seed * 1000 + number)).error
    return Trial(number, config, problem.costs(config), error)


def random_search(problem: Problem, train: TrialFunction, trials: int, seed: int) -> list[Trial]:
    """Oversized networks are rejected for free."""
    random, done = Random(seed), []
    while len(done) < trials:
        if problem.fits(config := problem.space.sample(random)):
            done.append(_trained(problem, train, config, len(done), seed))
    return done


def tpe(problem: Problem, train: TrialFunction, trials: int, seed: int) -> list[Trial]:
    """Optuna's multi-objective TPE. An oversized network is free, and teaches it the limits."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    directions = ["minimize"] * (1 + len(problem.objectives))
    study = optuna.create_study(
        directions=directions, sampler=optuna.samplers.TPESampler(seed=seed)
    )
    done: list[Trial] = []
    while len(done) < trials:
        asked, config = study.ask(), {}
        for name, parameter in problem.space.parameters.items():
            if parameter.when and config.get(parameter.when[0]) not in parameter.when[1]:
                continue
            if not isinstance(parameter, Choice):
                config[name] = asked.suggest_float(
                    name, parameter.low, parameter.high, log=parameter.log
                )
            elif parameter.ordered:
                config[name] = parameter.values[
                    asked.suggest_int(name, 0, len(parameter.values) - 1)
                ]
            else:
                config[name] = asked.suggest_categorical(name, parameter.values)
        costs, error = problem.costs(config), 1.0
        for name, limit in problem.limits.items():
            asked.set_constraint(name, costs.get(name, _UNBUILDABLE * limit) / limit - 1)
        if problem.fits(config):
            done.append(_trained(problem, train, config, len(done), seed))
            error = done[-1].error
        figures = (
            costs.get(name, _UNBUILDABLE * problem.limits[name]) for name in problem.objectives
        )
        study.tell(asked, [error, *figures])
    return done


def ax_default(problem: Problem, train: TrialFunction, trials: int, seed: int) -> list[Trial]:
    """Ax's own strategy, started from random networks that fit.

    It takes limits only as thresholds. An oversized suggestion uses up a trial, untrained, and Ax
    is told its costs and the worst error so far.
    """
    from ax.api.client import Client

    done = random_search(problem, train, _AX_INITIAL_TRIALS, seed)
    with quiet_libraries():
        experiment, client = AxExperiment(problem), Client(random_seed=seed)
        for trial in done:
            experiment.start(trial.config)
            experiment.finish(trial)
        client.set_experiment(experiment.ax)
        client.configure_optimization(
            ", ".join(f"-{name}" for name in (ERROR, *problem.objectives)),
            [f"{name} <= {problem.limits[name]}" for name in problem.objectives],
        )
        client.configure_generation_strategy(
            initialization_budget=_AX_INITIAL_TRIALS, initialize_with_center=False
        )
        while len(done) < trials:
            ((index, suggested),) = client.get_next_trials(1).items()
            config = problem.space.complete(suggested, Random(index))
            trial = Trial(index, config, problem.costs(config))
            if problem.fits(config):
                trial = _trained(problem, train, config, index, seed)
            done.append(trial)
            if trial.costs:
                figures = {name: trial.costs[name] for name in problem.objectives}
                error = trial.error or max(earlier.error or 0 for earlier in done)
                client.complete_trial(index, figures | {ERROR: error})
            else:
                client.mark_trial_failed(index)
    return done
