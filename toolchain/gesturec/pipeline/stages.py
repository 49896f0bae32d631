"""The stages of `run`, in order. Each one that is slow stores its result, so a run can resume."""

from dataclasses import replace
from pathlib import Path

from gesturec import scoring
from gesturec.codegen import generate_c
from gesturec.commands.verify import verify
from gesturec.data import Dataset
from gesturec.deployment import Deployment
from gesturec.files import write_file, write_files
from gesturec.learn.lesson import Lesson
from gesturec.limits import Limits
from gesturec.model import Model, encoder_digest, file, load
from gesturec.pipeline import results, searching
from gesturec.pipeline.delivery import Deliverer, Delivery, target_options
from gesturec.pipeline.figures import describe, paper_formulas
from gesturec.pipeline.folder import FIRMWARE, METRICS, REPORT, SOURCES, RunFolder
from gesturec.pipeline.results import RunResult
from gesturec.pipeline.searching import Compute
from gesturec.pipeline.settings import Settings
from gesturec.progress import note
from gesturec.target.compilers import find_compiler
from gesturec.target.firmware import build_firmware
from gesturec_nas import Problem, Trial

_FEWEST_CLUSTERS = 2


def run_stages(
    folder: RunFolder,
    settings: Settings,
    training: Dataset,
    test: Dataset | None,
    deployment: Deployment,
    trial_count: int,
    compute: Compute,
) -> RunResult:
    folder.check_usable_for(settings)
    _fail_early(settings, test, deployment, compute)
    scored = training if test is None else test
    with folder.locked():
        folder.check_usable_for(settings)  # another command may have ended meanwhile
        lesson, problem = _prepare(folder, settings, training, deployment, compute)
        with folder.trials() as store:
            trials = searching.run_search(problem, lesson, settings, trial_count, store, compute)
            deliverer = Deliverer(folder, store, deployment, compute.local_device(), scored)
            delivery = deliverer.best_of(trials)
        delivery = replace(delivery, model=_keeping_names(folder, delivery.model))
        return _publish(folder, settings, delivery, trials, scored, test is not None, deployment)


def _fail_early(
    settings: Settings, test: Dataset | None, deployment: Deployment, compute: Compute
) -> None:
    """Whatever would stop a later stage stops the run now, before minutes of training."""
    compute.check()
    find_compiler(deployment.cc)
    if test is not None:
        test.inputs(settings.front_end, settings.shape)
    clusters = _FEWEST_CLUSTERS if settings.clusters == "auto" else settings.clusters
    # Each limit alone first: under another that cannot be met, its least would come out too high.
    for name, limit in deployment.limits.stated().items():
        alone = replace(deployment, limits=Limits(**{name: limit}))  # type: ignore[arg-type]
        searching.some_feasible(searching.problem_for(settings, clusters, alone))
    config = searching.some_feasible(searching.problem_for(settings, clusters, deployment))
    model = searching.skeleton(settings, clusters, config)
    assert model
    generate_c(model, deployment)


def _prepare(
    folder: RunFolder,
    settings: Settings,
    training: Dataset,
    deployment: Deployment,
    compute: Compute,
) -> tuple[Lesson, Problem]:
    if folder.started:
        lesson = folder.lesson()
        return lesson, searching.problem_for(settings, lesson.clusters, deployment)

    from gesturec.learn.recipe import prepare

    note(f"Learning from {len(training):,} gestures, without labels")
    lesson = prepare(
        training.without_labels(),
        settings.front_end,
        settings.shape,
        recipe=settings.recipe,
        clusters=settings.clusters,
        quantization=settings.quantization,
        seed=settings.seed,
        effort=settings.effort,
        device=compute.local_device(),
    )
    problem = searching.problem_for(settings, lesson.clusters, deployment)
    searching.some_feasible(problem)  # before the folder is tied to these limits
    folder.start(settings, lesson)
    return lesson, problem


def _keeping_names(folder: RunFolder, model: Model) -> Model:
    """Names or gestures that the user put into the run's model outlive a repeated run."""
    path = folder.path / file.MODEL_FILE
    if (
        not path.exists()
        or (earlier := load(path)).classifier is None
        or earlier.classes().numbered
    ):
        return model
    if encoder_digest(earlier) == encoder_digest(model):
        return replace(model, classifier=earlier.classifier, reference=earlier.reference)
    kept = folder.path / f"named-{encoder_digest(earlier).hex()}.safetensors"
    note(f"The model that you named is now {write_file(kept, path.read_bytes())}")
    return model


def _publish(
    folder: RunFolder,
    settings: Settings,
    delivery: Delivery,
    trials: list[Trial],
    scored: Dataset,
    is_test: bool,
    deployment: Deployment,
) -> RunResult:
    """Build, verify and report, then replace the earlier results all together."""
    model = delivery.model
    note(f"Building the firmware and verifying {len(scored):,} gestures")
    firmware = build_firmware(model, Deployment.of(**target_options(deployment)))
    board = verify(model, scored, save=folder.path, **target_options(deployment))
    inputs = scored.inputs(model.front_end, model.network.input_shape)
    outputs = model.network.run(model.quantize_inputs(inputs))
    result = RunResult(
        trials=len(trials),
        failed_trials=sum(trial.error is None for trial in trials),
        chosen_trial=delivery.trial.number,
        network=describe(model.network),
        clusters=len(model.classes().owners),
        scored_on="test" if is_test else "training",
        gestures=len(scored),
        simulated=scored.simulated,
        v_measure=results.v_measures(model, inputs, outputs, scored.labels, board),
        rejected_share=scoring.rejected_share(board.classes),
        device=board.device,
        checked=board.checked,
        mismatches=board.mismatches,
        profile=delivery.profile,
        paper_formulas=paper_formulas(model, deployment.board.clock_hz),
        model=folder.path / file.MODEL_FILE,
        report=folder.path / REPORT,
    )
    files: dict[str, str | bytes] = {
        file.MODEL_FILE: file.to_bytes(model),
        METRICS: result.metrics_json(),
        REPORT: results.report_page(
            result, settings, delivery, trials, scored, inputs, outputs, board
        ),
    }
    files |= {str(Path(SOURCES, name)): text for name, text in firmware.program.files.items()}
    files |= {str(Path(FIRMWARE, name)): content for name, content in firmware.files.items()}
    write_files(folder.path, files)
    return result
