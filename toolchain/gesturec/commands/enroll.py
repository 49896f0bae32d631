"""Teach a model or a board new gestures from a few examples each."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gesturec.board import DEFAULT_BOARD, Board
from gesturec.data import Dataset, DataSource, read, read_for
from gesturec.errors import InputError
from gesturec.files import PathLike
from gesturec.learn.fewshot.adaptation import adapted, can_adapt
from gesturec.learn.fewshot.enrolment import by_label, distance_limits, with_gestures
from gesturec.learn.fewshot.paper import file as paper_file
from gesturec.link.connection import Port
from gesturec.link.enrolment import Examples, teach
from gesturec.model import Model, ModelSource, SoundFrontEnd, load, save
from gesturec.progress import note


@dataclass(frozen=True)
class Enrolment:
    """`classes` is all that the new model or the board now knows, and `examples` what was added.

    `confused` names the gestures with an example that lies nearer to another gesture.
    """

    classes: list[str]
    examples: dict[str, int]
    confused: list[str]
    adapted: bool
    model: Path | None


def enroll(
    model: ModelSource,
    data: DataSource,
    output: PathLike | None = None,
    *,
    port: Port | None = None,
    tone: int | None = None,
    rate: int | None = None,
    refine: bool = False,
    no_adapt: bool = False,
    board: Board | PathLike = DEFAULT_BOARD,
) -> Enrolment:
    """A gesture replaces any of its name; on a board, `refine` adds examples to it instead."""
    if (output is None) == (port is None):
        raise InputError("say where the gestures go: give either -o MODEL or --port PORT")
    if refine and port is None:
        raise InputError("--refine is for --port: for a file, enroll all the examples again")
    if rate is not None and port is not None:
        raise InputError("--rate is for -o MODEL: a board keeps the rate that it was built with")
    if output is not None and (paper := paper_file.load_if_paper(model)):
        if rate is not None or no_adapt:
            raise InputError("--rate and --no-adapt do not apply to a model of the paper's recipe")
        return _enroll_paper(paper, read(data), output, tone)

    encoder = load(model)
    model = _retuned(encoder, tone, rate)
    dataset, inputs = read_for(model, data)
    labels = dataset.required_labels("enroll")
    if isinstance(model.front_end, SoundFrontEnd):
        _require_motion(dataset, inputs)
    examples = by_label(inputs, labels)
    adapt = output is not None and not no_adapt and can_adapt(model)
    taught = with_gestures(adapted(model, examples) if adapt else model, examples)

    if output is not None:
        if model.classifier and model.classifier.prototypes is None:
            note("The model's own classes have no prototypes, so the new gestures replace them.")
        classes, path = list(taught.classes().names), save(taught, output)
    else:
        assert port is not None
        classes, path = _teach_board(encoder, examples, port, refine, board), None
    nearest = taught.classes().classify(taught.network.run(taught.quantize_inputs(inputs)), False)
    confused = _confused(labels, [taught.classes().names[index] for index in nearest])
    return Enrolment(classes, Counter(labels), confused, adapt, path)


def _retuned(model: Model, tone: int | None, rate: int | None) -> Model:
    if isinstance(model.front_end, SoundFrontEnd):
        return replace(model, front_end=model.front_end.retuned(tone, rate))
    if (tone, rate) != (None, None):
        raise InputError(
            "--tone and --rate are for sound models: make one with `gesturec pretrain --tone HZ`"
        )
    return model


def _require_motion(dataset: Dataset, inputs: np.ndarray) -> None:
    for index in np.flatnonzero(~inputs.any(axis=(1, 2, 3))):
        raise InputError(
            f"{dataset.sounds[index] if dataset.sounds else f'input {index}'}: no gesture is heard "
            "in it. Record it again, closer to the device or with a louder tone"
        )


def _teach_board(
    model: Model, examples: dict[str, np.ndarray], port: Port, refine: bool, board: Board | PathLike
) -> list[str]:
    inputs = {name: model.quantize_inputs(own) for name, own in examples.items()}
    limits = distance_limits(model, {name: model.network.run(x) for name, x in inputs.items()})
    gestures = {name: Examples(own, limits[name]) for name, own in inputs.items()}
    stored = [gesture.name for gesture in teach(model, port, gestures, refine, board)]
    return list(dict.fromkeys([*(model.classifier.names if model.classifier else ()), *stored]))


def _enroll_paper(
    model: paper_file.PaperModel, dataset: Dataset, output: PathLike, tone: int | None
) -> Enrolment:
    from gesturec.learn.fewshot.paper.inference import Recogniser
    from gesturec.learn.fewshot.paper.pictures import pictures_of

    labels = dataset.required_labels("enroll")
    model = replace(model, tone_hz=SoundFrontEnd().retuned(tone or model.tone_hz).tone_hz)
    pictures, recogniser = pictures_of(dataset, model.tone_hz), Recogniser(model)
    confused = _confused(labels, recogniser.enroll(pictures, labels))
    path = paper_file.save(recogniser.model, output)
    return Enrolment([*recogniser.task().names], Counter(labels), confused, model.design.film, path)


def _confused(labels: tuple[str, ...], nearest: list[str]) -> list[str]:
    return sorted({label for label, name in zip(labels, nearest, strict=True) if label != name})
