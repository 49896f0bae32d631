"""Classify gestures with the simulator."""

from dataclasses import dataclass

import numpy as np

from gesturec.data import Dataset, DataSource, read, read_for
from gesturec.learn.fewshot.paper.file import PaperModel, load_if_paper
from gesturec.model import ModelSource, load


@dataclass(frozen=True, eq=False)
class Predictions:
    """In input order. A prediction is None for a rejected gesture, and in a model without classes.

    `outputs` holds the encoder's int8 values, one row a gesture; floats for a model from
    `pretrain --recipe paper`.
    """

    predictions: list[str | None]
    outputs: np.ndarray
    samples: list[str]
    classes: list[str]


def predict(model: ModelSource, data: DataSource, *, no_reject: bool = False) -> Predictions:
    if paper_model := load_if_paper(model):
        return _predict_on_host(paper_model, data)
    model = load(model)
    dataset, inputs = read_for(model, data)
    outputs = model.network.run(model.quantize_inputs(inputs))
    samples = _samples(dataset)
    classifier = model.classifier
    if classifier is None:
        return Predictions([None] * len(outputs), outputs, samples, [])
    classes = classifier.classify(outputs, reject=not no_reject).tolist()
    return Predictions(
        list(map(classifier.name_of, classes)), outputs, samples, [*classifier.names]
    )


def _predict_on_host(model: PaperModel, data: DataSource) -> Predictions:
    from gesturec.learn.fewshot.paper.inference import Recogniser
    from gesturec.learn.fewshot.paper.pictures import pictures_of

    dataset, recogniser = read(data), Recogniser(model)
    names, features = recogniser.classify(pictures_of(dataset, model.tone_hz))
    return Predictions([*names], features, _samples(dataset), [*recogniser.task().names])


def _samples(dataset: Dataset) -> list[str]:
    return list(dataset.ids or map(str, range(len(dataset))))
