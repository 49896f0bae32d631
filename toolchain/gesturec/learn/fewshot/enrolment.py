"""From a few examples a gesture to prototypes with distance limits, in NumPy alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from gesturec.link.enrolment import NO_LIMIT, prototype
from gesturec.model import Classifier, Model, Normalize, SoundFrontEnd
from gesturec.model.classifier import peaks

# Unrelated unit vectors lie about 1.13 * sqrt(size) apart in L1. A mean of n examples is nearer to
# the next one than a single example is, by the square root of (1 + 1/n) / 2.
_TOUCH_REACH, _SOUND_REACH = 0.72, 1.0
_LOOSENESS = {"l1": 1.5, "l2": 1.5**2}


def by_label(inputs: np.ndarray, labels: Sequence[str]) -> dict[str, np.ndarray]:
    """The inputs of each label, in order of first appearance."""
    indices: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        indices.setdefault(label, []).append(index)
    return {label: inputs[chosen] for label, chosen in indices.items()}


def metric_of(model: Model) -> Literal["l1", "l2"]:
    known = _prototype_classes(model)
    return known.metric if known else "l1"


def distance_limits(model: Model, vectors: Mapping[str, np.ndarray]) -> dict[str, int]:
    """For each gesture's int8 vectors, how far from their mean a match may lie."""
    metric, known = metric_of(model), _prototype_classes(model)
    if isinstance(model.network.layers[-1], Normalize) and metric == "l1":
        reach = _SOUND_REACH if isinstance(model.front_end, SoundFrontEnd) else _TOUCH_REACH
        reach *= 127 * np.sqrt(model.network.output_size)
        usual = {name: reach * np.sqrt((1 + 1 / len(own)) / 2) for name, own in vectors.items()}
    elif known and known.max_distances is not None:
        usual = dict.fromkeys(vectors, np.median(known.max_distances) * _LOOSENESS[metric])
    else:
        usual = dict.fromkeys(vectors, NO_LIMIT)

    def farthest(own: np.ndarray) -> int:
        return Classifier(("",), prototype(own)[None], metric=metric).distances(own).max()

    return {
        name: int(min(max(usual[name], farthest(own)), NO_LIMIT)) for name, own in vectors.items()
    }


def with_gestures(model: Model, examples: Mapping[str, np.ndarray]) -> Model:
    """The model with a class for each name's real inputs. Its other prototypes stay."""
    vectors = {name: model.network.run(model.quantize_inputs(x)) for name, x in examples.items()}
    names = list(vectors)
    prototypes = np.array([prototype(own) for own in vectors.values()])
    limits = np.array(list(distance_limits(model, vectors).values()), np.int32)
    reference, originals, min_peak = model.reference, None, None
    if reference is not None:
        originals = np.array([reference.network.run(x).mean(axis=0) for x in examples.values()])

    if known := _prototype_classes(model):
        known = known.making_room_for(vectors)
        assert known.prototypes is not None
        kept = np.array([known.names[owner] not in vectors for owner in known.owners])
        names = [known.names[owner] for owner in np.array(known.owners)[kept]] + names
        prototypes = np.concatenate([known.prototypes[kept], prototypes])
        older = np.full(len(kept), NO_LIMIT) if known.max_distances is None else known.max_distances
        limits = np.concatenate([older[kept], limits], dtype=np.int32)
        if reference is None or reference.prototypes is None or originals is None:
            originals = None
        else:
            originals = np.concatenate([reference.prototypes[kept], originals])
        if known.min_peak is not None:
            # To a clustering model a new gesture looks like a scribble, which this test rejects.
            lowest = peaks(np.concatenate(list(vectors.values()))).min()
            min_peak = min(known.min_peak, int(lowest) // 2)

    classes = {name: number for number, name in enumerate(dict.fromkeys(names))}
    owners = tuple(classes[name] for name in names)
    classifier = Classifier(tuple(classes), prototypes, owners, metric_of(model), limits, min_peak)
    reference = reference and replace(reference, prototypes=originals)
    return replace(model, classifier=classifier, reference=reference)


def _prototype_classes(model: Model) -> Classifier | None:
    classifier = model.classifier
    return classifier if classifier and classifier.prototypes is not None else None
