"""Learning without labels, in three calls: `prepare` once, `train_trial` often, `finish` once.

Each uses one thread, and gives the same result for the same seed. `effort` scales the work.
"""

from gesturec.learn import autoencoder, student
from gesturec.learn.descent import reproducible
from gesturec.learn.lesson import Lesson
from gesturec.learn.preparation import prepare
from gesturec.learn.training import KeepGoing, Trained
from gesturec.model import Model
from gesturec_nas.space import Config

__all__ = ["Lesson", "Trained", "finish", "prepare", "train_trial"]


def _to_the_end(rung: int, error: float) -> bool:
    return True


def train_trial(
    lesson: Lesson,
    config: Config,
    seed: int,
    *,
    inherit: Model | None = None,
    keep_going: KeepGoing = _to_the_end,
    effort: float = 1.0,
    device: str = "cpu",
) -> Trained:
    """Train, prune and quantize one network, from the weights of `inherit` where they fit.

    `keep_going(rung, error so far)` is asked twice; on False, training is wrapped up at once.
    """
    with reproducible(seed) as rng:
        if lesson.recipe == "best":
            return student.trial(lesson, config, rng, inherit, keep_going, effort, device)
        seconds = autoencoder.TRIAL_SECONDS
        return autoencoder.train(lesson, config, rng, inherit, keep_going, effort, device, seconds)


def finish(
    lesson: Lesson,
    config: Config,
    model: Model,
    seed: int,
    *,
    effort: float = 1.0,
    device: str = "cpu",
) -> Trained:
    """Train a trial's `model` to the end.

    A student now learns from the held-out gestures too, so its errors are no longer comparable
    with those of trials. The paper's autoencoder gets 50 whole epochs from fresh weights.
    """
    with reproducible(seed) as rng:
        if lesson.recipe == "best":
            return student.finish(lesson, config, model, rng, effort, device)
        seconds = autoencoder.FINISH_SECONDS
        return autoencoder.train(lesson, config, rng, None, _to_the_end, effort, device, seconds)
