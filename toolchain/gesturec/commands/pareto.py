"""List a run's Pareto front, and deploy any trial without searching again."""

from dataclasses import dataclass, replace
from pathlib import Path

from gesturec.commands.profile import Profile
from gesturec.deployment import Compiler, Deployment
from gesturec.errors import InputError
from gesturec.files import PathLike
from gesturec.model import Model, file, save
from gesturec.pipeline.delivery import Deliverer
from gesturec.pipeline.figures import describe
from gesturec.pipeline.folder import RunFolder
from gesturec.pipeline.searching import OBJECTIVES
from gesturec_nas import Config, Trial, TrialStore, pareto_front


@dataclass(frozen=True)
class Point:
    """`error` is the search's own, after a short training; the costs are estimates."""

    trial: int
    error: float | None
    weight_bytes: int
    flash_bytes: int
    ram_bytes: int
    latency_ms: float
    network: str
    config: Config


@dataclass(frozen=True)
class Front:
    """`points` run from the lowest error up. `model` and `profile` are those of a picked trial."""

    points: list[Point]
    model: Path | None = None
    profile: Profile | None = None


def pareto(
    run: PathLike,
    output: PathLike | None = None,
    *,
    pick: int | None = None,
    cc: Compiler | None = None,
    cmsis_nn: PathLike | None = None,
) -> Front:
    """With `pick`, train that trial to the end, measure it and write it as the model `output`."""
    if (pick is None) != (output is None):
        raise InputError("--pick and -o go together: give a trial's number and a model file")
    folder = RunFolder(run)
    settings = folder.settings()
    with folder.trials() as store:
        trials = {trial.number: trial for trial in store.trials() if trial.error is not None}
        points = [_point(trial, store) for trial in pareto_front(trials.values(), OBJECTIVES)]
        if pick is None or output is None:
            return Front(points)
        if pick not in trials:
            raise InputError(f"trial {pick} gave no model: pick one that `gesturec pareto` lists")
        output = file.destination(output)
        target = Deployment.of(
            board=settings.board, backend=settings.backend, cc=cc, cmsis_nn=cmsis_nn
        )
        deliverer = Deliverer(folder, store, replace(target, limits=settings.limits), "cpu")
        with folder.locked():
            delivery = deliverer.deliver(trials[pick])
            return Front(points, save(delivery.model, output), delivery.profile)


def _point(trial: Trial, store: TrialStore) -> Point:
    costs, model = trial.costs, file.from_bytes(store.artifact(trial.number), Model)
    return Point(
        trial.number,
        trial.error,
        int(costs["weight_bytes"]),
        int(costs["flash_bytes"]),
        int(costs["ram_bytes"]),
        costs["latency_ms"],
        describe(model.network),
        trial.config,
    )
