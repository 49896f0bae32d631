"""How well the classes that a model gives agree with known labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gesturec.model import REJECTED, Classifier, Model


@dataclass(frozen=True)
class Score:
    v_measure: float
    accuracy: float


def v_measure(labels: Sequence[str], classes: np.ndarray) -> float:
    from sklearn.metrics import v_measure_score

    return float(v_measure_score(labels, classes))


def is_matched(classifier: Classifier, labels: Sequence[str]) -> bool:
    """Whether the class names say nothing about these labels, so that they must be paired."""
    return classifier.numbered or set(classifier.names).isdisjoint(labels)


def score(classifier: Classifier, classes: np.ndarray, labels: Sequence[str]) -> Score:
    """Accuracy goes by name, or else by the best one-to-one pairing of classes with labels."""
    if is_matched(classifier, labels):
        from scipy.optimize import linear_sum_assignment
        from sklearn.metrics.cluster import contingency_matrix

        counts = contingency_matrix(labels, classes)
        right = counts[linear_sum_assignment(counts, maximize=True)].sum()
    else:
        right = sum(
            classifier.name_of(n) == label for n, label in zip(classes, labels, strict=True)
        )
    return Score(v_measure(labels, classes), float(right / len(labels)))


def float_classes(model: Model, inputs: np.ndarray) -> np.ndarray | None:
    """What the model answered before quantization, without rejection; None if that is not kept."""
    classifier, reference = model.classes(), model.reference
    if reference is None:
        return None
    prototypes = reference.prototypes
    if prototypes is None and classifier.prototypes is not None:
        prototypes = model.network.quantizations[-1].dequantize(classifier.prototypes)
    original = replace(classifier, prototypes=prototypes)
    return original.classify(reference.network.run(inputs), reject=False)


def rejected_share(classes: np.ndarray) -> float:
    return float(np.mean(classes == REJECTED))
