"""A finished run's figures, and the report that shows them."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from gesturec import report, scoring
from gesturec.commands.profile import Profile
from gesturec.commands.verify import Verification
from gesturec.data import Dataset
from gesturec.model import Model
from gesturec.pipeline.delivery import Delivery
from gesturec.pipeline.figures import describe
from gesturec.pipeline.folder import FORMAT_VERSION
from gesturec.pipeline.searching import OBJECTIVES, skeleton
from gesturec.pipeline.settings import Settings
from gesturec_nas import Trial, pareto_front


@dataclass(frozen=True)
class RunResult:
    """`v_measure` has the keys `float`, `int8` and `board`, taken without rejection; it is None
    without labels. It and `rejected_share` are of the `gestures` that were `scored_on`: `test`
    gestures if any were given, else the `training` ones. The run passes if `mismatches` is 0.
    """

    trials: int
    failed_trials: int
    chosen_trial: int
    network: str
    clusters: int
    scored_on: str
    gestures: int
    simulated: bool
    v_measure: dict[str, float] | None
    rejected_share: float
    device: str
    checked: int
    mismatches: int
    profile: Profile
    paper_formulas: dict[str, float]
    model: Path
    report: Path

    def metrics_json(self) -> str:
        """Without paths, so that the run folder can be moved."""
        figures = {name: v for name, v in asdict(self).items() if not isinstance(v, Path)}
        return json.dumps({"version": FORMAT_VERSION, **figures}, indent=2) + "\n"


def v_measures(
    model: Model,
    inputs: np.ndarray,
    outputs: np.ndarray,
    labels: Sequence[str] | None,
    board: Verification,
) -> dict[str, float] | None:
    if not labels:
        return None
    classify = model.classes().classify
    answers = {
        "float": scoring.float_classes(model, inputs),
        "int8": classify(outputs, reject=False),
        # Where the board rejected, its own outputs still tell which prototype was nearest.
        "board": np.where(board.classes < 0, classify(board.outputs, reject=False), board.classes),
    }
    return {form: scoring.v_measure(labels, c) for form, c in answers.items() if c is not None}


def report_page(
    result: RunResult,
    settings: Settings,
    delivery: Delivery,
    trials: Sequence[Trial],
    scored: Dataset,
    inputs: np.ndarray,
    outputs: np.ndarray,
    board: Verification,
) -> str:
    model, measured = delivery.model, asdict(result.profile)
    rejected = {
        "float": None,
        "int8": scoring.rejected_share(model.classes().classify(outputs)),
        "board": result.rejected_share,
    }
    content = report.ReportContent(
        title=result.report.resolve().parent.name,
        model=model,
        inputs=inputs,
        labels=scored.labels,
        simulated=scored.simulated,
        scores={
            form: report.Score((result.v_measure or {}).get(form), share)
            for form, share in rejected.items()
        },
        scored_on=f"{result.gestures:,} {result.scored_on} gestures",
        check=report.BoardCheck(board.device, board.emulated, board.checked, board.mismatches),
        measured={
            name: value for name, value in measured.items() if isinstance(value, int | float)
        },
        formula=result.paper_formulas,
        limits=settings.limits,
        layers=[
            report.LayerCost(layer.name, layer.cycles, layer.macs, layer.weight_bytes, layer.method)
            for layer in result.profile.layers
        ],
        trials=scored_trials(settings, result.clusters, trials, result.chosen_trial),
        failed_trials=result.failed_trials,
        stability=delivery.stability,
        settings={
            "Recipe": settings.recipe,
            "Network": result.network,
            "Quantization": settings.quantization,
            "Seed": str(settings.seed),
            "Board": result.profile.board,
            "Back end": settings.backend,
            "Compiler": result.profile.compiler,
        },
    )
    return report.render(content)


def scored_trials(
    settings: Settings, clusters: int, trials: Sequence[Trial], chosen: int | None
) -> list[report.Trial]:
    front = {trial.number for trial in pareto_front(trials, OBJECTIVES)}
    return [
        report.Trial(
            trial.number,
            trial.error,
            int(trial.costs["weight_bytes"]),
            int(trial.costs["ram_bytes"]),
            trial.costs["latency_ms"],
            on_front=trial.number in front,
            chosen=trial.number == chosen,
            network=describe(model.network),
        )
        for trial in trials
        if trial.error is not None and (model := skeleton(settings, clusters, trial.config))
    ]
