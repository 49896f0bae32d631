"""From a trial to a model that is trained to the end and measured to meet every limit."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from gesturec.commands.profile import Profile, profile
from gesturec.data import Dataset
from gesturec.deployment import Deployment, DeploymentOptions
from gesturec.errors import CheckFailed
from gesturec.files import write_file
from gesturec.limits import OPTIONS, Limits, show
from gesturec.model import Model, file
from gesturec.pipeline.folder import RunFolder
from gesturec.progress import note
from gesturec_nas import Trial, TrialStore

_PLANS_TRIED = 4


class OverLimit(CheckFailed):
    """The compiled code measures more than a limit allows."""


@dataclass(frozen=True)
class Delivery:
    trial: Trial
    model: Model
    error: float
    stability: tuple[float, ...]
    profile: Profile


@dataclass(frozen=True)
class Deliverer:
    """`gestures` join the inputs on which the worst case is measured."""

    folder: RunFolder
    store: TrialStore
    deployment: Deployment
    device: str
    gestures: Dataset | None = None

    def best_of(self, trials: Sequence[Trial]) -> Delivery:
        """The trial of lowest error whose compiled code meets the limits.

        Inherited weights are a head start that the long training takes away again. So a winner
        that had one must, once trained to the end, also beat the best trial that had none.
        """
        ranked = sorted((t for t in trials if t.error), key=lambda trial: trial.error or 0)
        finalists = [self._first_that_fits(ranked)]
        if finalists[0].trial.parent is not None:
            with suppress(OverLimit):
                finalists.append(self._first_that_fits([t for t in ranked if t.parent is None]))
        return min(finalists, key=lambda finalist: finalist.error)

    def _first_that_fits(self, trials: Sequence[Trial]) -> Delivery:
        reason = ""
        for trial in trials:
            try:
                return self.deliver(trial)
            except OverLimit as refusal:
                reason = str(refusal)
                note(f"Passing over trial {trial.number}: {reason}")
        raise OverLimit(f"no trial fits once compiled ({reason}): raise the limit or --trials")

    def deliver(self, trial: Trial) -> Delivery:
        from gesturec.learn.recipe import Trained, finish

        path = self.folder.finished(trial.number)
        if not path.exists():
            model = file.from_bytes(self.store.artifact(trial.number), Model)
            within_limits(model, self.deployment)  # first, as the long training will not shrink it
            note(f"Training trial {trial.number} to the end")
            lesson, settings = self.folder.lesson(), self.folder.settings()
            effort, seed = settings.effort, settings.seed
            trained = finish(lesson, trial.config, model, seed, effort=effort, device=self.device)
            write_file(path, file.to_bytes(trained))
        trained = file.read(path, Trained)
        model, measured = within_limits(trained.model, self.deployment, self.gestures)
        return Delivery(trial, model, trained.error, trained.stability, measured)


def within_limits(
    model: Model, deployment: Deployment, gestures: Dataset | None = None
) -> tuple[Model, Profile]:
    """The model, with stored limits under which its measured figures meet those in force.

    The planner spends spare flash and RAM on speed, going by its estimate. Where the compiled code
    turns out larger, it is given less to spend.
    """
    wanted = deployment.limits_for(Limits())
    model = replace(model, limits=deployment.limits)
    for attempt in range(1, _PLANS_TRIED + 1):
        measured = profile(model, gestures, **target_options(deployment))
        excess = {
            n: getattr(measured, n) - getattr(wanted, n) for n in wanted.exceeded_by(measured)
        }
        if not excess:
            return model, measured
        if attempt == 1:
            reasons = [
                f"it measures {show(name, getattr(measured, name))}, "
                f"over {OPTIONS[name]} {show(name, getattr(wanted, name))}"
                for name in excess
            ]
        if not excess.keys() <= {"flash_bytes", "ram_bytes"}:
            break
        spent = wanted.within(model.limits).stated()
        less = {name: spent[name] - attempt**2 * over for name, over in excess.items()}
        model = replace(model, limits=replace(model.limits, **less))
    raise OverLimit(" and ".join(reasons))


def target_options(deployment: Deployment) -> DeploymentOptions:
    """Without the limits: like any later command, these follow those stored with the model."""
    return {
        "board": deployment.board,
        "backend": deployment.backend,
        "cc": deployment.cc,
        "cmsis_nn": deployment.cmsis_nn,
    }
