"""The whole job on a simulated foil recording."""

from pathlib import Path
from typing import Unpack

from gesturec.commands.run import run
from gesturec.data import simulate_recording, simulate_strokes, split, stroke_csv
from gesturec.deployment import Deployment, DeploymentOptions
from gesturec.files import PathLike, write_file
from gesturec.model import FoilFrontEnd
from gesturec.pipeline.results import RunResult
from gesturec.progress import note

_GESTURES, _PEOPLE, _TEST_SHARE = 1080, 30, 1 / 3
_TRIALS, _EFFORT = 10, 0.4
_PAPER_LIMITS: DeploymentOptions = {"max_weights": "6.13kB", "max_ram": "2.69kB"}
_TENTH_OF_PAPER_LATENCY = "0.55ms"


def demo(
    output: PathLike = "runs/demo",
    *,
    trials: int | None = None,
    seed: int = 0,
    **options: Unpack[DeploymentOptions],
) -> RunResult:
    """A short `run` on simulated digits, scored on other simulated people than it learns from.

    Their gestures are left in the run folder as `gestures.csv`, to try other commands on.
    """
    limits = _PAPER_LIMITS.copy()
    deployment = Deployment.of(**options)
    if (deployment.backend, deployment.board.name) == ("fused", "s32k142"):
        limits["max_latency"] = _TENTH_OF_PAPER_LATENCY
    limits.update(options)

    note(f"Simulating {_PEOPLE} people who draw the digits 1 to 9 on a foil")
    strokes = simulate_strokes(_GESTURES, _PEOPLE, seed)
    recording = simulate_recording(strokes, FoilFrontEnd(), seed)
    training, test = map(recording.select, split(recording, _TEST_SHARE, seed))
    trials = _TRIALS if trials is None else trials
    result = run(training, output, test=test, trials=trials, seed=seed, effort=_EFFORT, **limits)
    write_file(Path(output, "gestures.csv"), stroke_csv(test))
    return result
