"""From unlabelled gestures to verified firmware and a report."""

from typing import Literal, Unpack

from gesturec.board import BUILT_IN
from gesturec.convert.scales import Scheme
from gesturec.data import DataSource, front_end_for, parse_foil, read
from gesturec.deployment import Deployment, DeploymentOptions
from gesturec.files import PathLike
from gesturec.learn.spaces import Recipe, check_effort, check_request
from gesturec.model.checks import require
from gesturec.pipeline.folder import RunFolder
from gesturec.pipeline.results import RunResult
from gesturec.pipeline.searching import Compute, Device
from gesturec.pipeline.settings import Settings, Wishes, read_wishes
from gesturec.pipeline.stages import run_stages

DEFAULT_TRIALS = 24
MAX_TRIALS = 2000


def run(
    data: DataSource,
    output: PathLike,
    *,
    test: DataSource | None = None,
    clusters: int | Literal["auto"] = 9,
    recipe: Recipe = "best",
    trials: int | None = None,
    seed: int = 0,
    quantization: Scheme = "power-of-two",
    foil: str = "9x13",
    space: PathLike | Wishes | None = None,
    effort: float = 1.0,
    workers: int | None = None,
    device: Device = "cpu",
    ray: str | None = None,
    **options: Unpack[DeploymentOptions],
) -> RunResult:
    """Search, train, quantize, generate, build, verify and report into the folder `output`.

    Called again, it goes on where it stopped; with more `trials`, it extends the search. Labels,
    in `data` or `test`, serve only the scores.
    """
    trials = DEFAULT_TRIALS if trials is None else trials
    require(1 <= trials <= MAX_TRIALS, f"--trials must be from 1 to {MAX_TRIALS}, not {trials}")
    check_effort(effort)
    require(seed >= 0, f"--seed must be 0 or more, not {seed}")
    deployment, wishes = Deployment.of(**options), read_wishes(space, recipe)
    electrodes = parse_foil(foil)
    training = read(data, foil=electrodes)
    board = deployment.board
    settings = Settings(
        training.fingerprint(),
        *front_end_for(training, electrodes),
        recipe,
        clusters,
        quantization,
        seed,
        effort,
        board.name if board.folder.parent == BUILT_IN else str(board.folder),
        deployment.backend,
        deployment.limits,
        wishes,
    )
    check_request(len(training), settings.shape, recipe, clusters, quantization)
    tested = None if test is None else read(test, foil=electrodes)
    compute = Compute(workers, device, ray)
    return run_stages(RunFolder(output), settings, training, tested, deployment, trials, compute)
