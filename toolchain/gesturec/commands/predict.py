"""Classify gestures with the simulator."""

from dataclasses import dataclass

import numpy as np

from gesturec.data import DataSource, read_for
from gesturec.model import ModelSource, load


@dataclass(frozen=True, eq=False)
class Predictions:
    """In input order. A prediction is None for a rejected gesture, and in a model without classes.

    `outputs` holds the encoder's int8 values, one row a gesture.
    """

    predictions: list[str | None]
    outputs: np.ndarray
    samples: list[str]
    classes: list[str]


def predict(model: ModelSource, data: DataSource, *, no_reject: bool = False) -> Predictions:
    model = load(model)
    dataset, inputs = read_for(model, data)
    outputs = model.network.run(model.quantize_inputs(inputs))
    samples = list(dataset.ids or map(str, range(len(dataset))))
    classifier = model.classifier
    if classifier is None:
        return Predictions([None] * len(outputs), outputs, samples, [])
    classes = classifier.classify(outputs, reject=not no_reject).tolist()
    return Predictions(
        list(map(classifier.name_of, classes)), outputs, samples, [*classifier.names]
    )
