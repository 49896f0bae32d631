"""The search stage: gesture networks as a problem for `gesturec_nas`, and who trains them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from random import Random
from typing import Literal

from gesturec.codegen import estimate
from gesturec.deployment import Deployment
from gesturec.errors import CheckFailed, InputError, MissingTool, import_extra
from gesturec.learn import spaces
from gesturec.learn.lesson import Lesson
from gesturec.limits import OPTIONS, Limits, show
from gesturec.model import Model, file
from gesturec.pipeline.settings import Settings
from gesturec.progress import note, progress
from gesturec_nas import (
    Config,
    Costs,
    Executor,
    Infeasible,
    LocalExecutor,
    Outcome,
    Problem,
    RayExecutor,
    SearchError,
    Task,
    Trial,
    TrialStore,
    search,
)

OBJECTIVES = ("weight_bytes", "ram_bytes", "latency_ms")

Device = Literal["cpu", "cuda"]

_FEASIBILITY_DRAWS = 100


@dataclass(frozen=True)
class Compute:
    """Where trials run. It may change when a run is resumed."""

    workers: int | None = None
    device: Device = "cpu"
    ray: str | None = None

    def check(self) -> None:
        if self.device not in ("cpu", "cuda"):
            raise InputError(f"there is no device {self.device!r}: choose cpu or cuda")
        if self.workers is not None and self.workers < 1:
            raise InputError(f"--workers {self.workers} leaves nobody to train: give 1 or more")
        if self.ray:
            import_extra("ray", "ray")
        elif self.device != self.local_device():
            raise MissingTool("PyTorch finds no GPU: install its CUDA build, or use --device cpu")

    def local_device(self) -> Device:
        """For the stages outside the search. With Ray, only the cluster may have GPUs."""
        if self.device == "cpu":
            return "cpu"
        import torch

        return "cuda" if torch.cuda.is_available() else "cpu"

    def executor(self) -> Executor:
        if not self.ray:
            return LocalExecutor(self.workers)
        try:
            return RayExecutor(self.ray, gpu=self.device == "cuda")
        except SearchError as error:
            raise MissingTool(str(error)) from error


def skeleton(settings: Settings, clusters: int, config: Config) -> Model | None:
    return spaces.skeleton(
        config,
        settings.front_end,
        settings.shape,
        recipe=settings.recipe,
        clusters=clusters,
        quantization=settings.quantization,
    )


def problem_for(settings: Settings, clusters: int, deployment: Deployment) -> Problem:
    """Costs are the code generator's own estimate, so no oversized network is ever trained."""

    def cost(config: Config) -> Costs | None:
        model = skeleton(settings, clusters, config)
        return None if model is None else asdict(estimate(model, deployment))

    return Problem(
        settings.search_space(),
        cost,
        OBJECTIVES,
        deployment.limits_for(Limits()).stated(),
        spaces.starting_points(settings.recipe),
        spaces.architecture,
    )


def some_feasible(problem: Problem) -> Config:
    """A config within the limits; without one, an error that names the least that is possible."""
    with _explaining(problem):
        return problem.feasible_sample(_FEASIBILITY_DRAWS, Random(0))[0]


def run_search(
    problem: Problem,
    lesson: Lesson,
    settings: Settings,
    count: int,
    store: TrialStore,
    compute: Compute,
) -> list[Trial]:
    done = len(store.trials())
    if 0 < done < count:
        note(f"Going on from {done} stored trials")
    with (
        compute.executor() as executor,
        progress("Search", count, done) as advance,
        _explaining(problem),
    ):

        def show_trial(trial: Trial) -> None:
            advance(1)
            ending = trial.failure or f"error {trial.error:.4f}"
            note(f"Trial {trial.number}: {ending}{', stopped early' * trial.stopped_early}")

        trials = search(
            problem,
            partial(train, lesson, settings.effort, compute.device),
            count,
            seed=settings.seed,
            store=store,
            executor=executor,
            # One trial waits, so that no worker does. One worker and two give the same model.
            in_flight=max(executor.workers, 2) + 1,
            on_trial=show_trial,
        )
    if all(trial.error is None for trial in trials):
        raise CheckFailed(f"every trial failed ({trials[0].failure}): mend that and run again")
    return trials


def train(lesson: Lesson, effort: float, device: Device, task: Task) -> Outcome:
    """The one trial function, on local cores and on a cluster alike. It touches no disk."""
    from gesturec.learn.recipe import train_trial

    trained = train_trial(
        lesson,
        task.config,
        task.seed,
        inherit=file.from_bytes(task.inherited, Model) if task.inherited else None,
        keep_going=task.keep_going,
        effort=effort,
        device=device,
    )
    return Outcome(trained.error, file.to_bytes(trained.model))


@contextmanager
def _explaining(problem: Problem) -> Iterator[None]:
    try:
        yield
    except Infeasible as error:
        raise _refusal(error, problem) from None


def _refusal(error: Infeasible, problem: Problem) -> Exception:
    def beside_limit(name: str, value: float) -> str:
        return f"{show(name, value)} for {OPTIONS[name]} ({show(name, problem.limits[name])})"

    if error.least:
        needs = " and ".join(beside_limit(*item) for item in error.least.items())
        return CheckFailed(f"no network fits: the least possible is {needs}. Raise the limit")
    if error.closest:
        over = (item for item in error.closest.items() if item[1] > problem.limits.get(*item))
        needs = " and ".join(beside_limit(*item) for item in over)
        return CheckFailed(f"no network meets all limits at once: the closest needs {needs}")
    return InputError("no network of the search space fits the input's shape: widen --space")
