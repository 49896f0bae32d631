"""Name a model's clusters, from a few labelled examples or by hand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gesturec.data import DataSource, read_for
from gesturec.errors import InputError
from gesturec.files import PathLike
from gesturec.model import Classifier, ModelSource, load, save


@dataclass(frozen=True)
class Labelling:
    """`clusters` has each cluster's name; clusters of one name make one of the `classes`."""

    classes: list[str]
    clusters: list[str]
    unused_labels: list[str]
    model: Path


def label(model: ModelSource, names: DataSource | Mapping[int, str], output: PathLike) -> Labelling:
    """`names` is labelled examples, or names by cluster number. Other clusters keep theirs."""
    model = load(model)
    classifier = model.classes()
    labels: Sequence[str] = ()
    if isinstance(names, Mapping):
        chosen = dict(names)
    else:
        dataset, inputs = read_for(model, names)
        labels = dataset.required_labels("label")
        chosen = _vote(classifier, model.network.run(model.quantize_inputs(inputs)), labels)

    clusters = _renamed(classifier, chosen)
    classes = list(dict.fromkeys(clusters))
    if classifier.prototypes is None and len(classes) < len(clusters):
        raise InputError("this model has no prototypes, so each output needs a name of its own")
    owners = () if classifier.prototypes is None else tuple(map(classes.index, clusters))
    named = replace(classifier, names=tuple(classes), owners=owners, numbered=False)
    path = save(replace(model, classifier=named), output)
    return Labelling(classes, clusters, sorted(set(labels) - set(classes)), path)


def _renamed(classifier: Classifier, chosen: Mapping[int, str]) -> list[str]:
    owners = classifier.owners or range(len(classifier.names))
    for cluster, name in chosen.items():
        if cluster not in range(len(owners)):
            raise InputError(f"there is no cluster {cluster!r}: use 0 to {len(owners) - 1}")
        if not name.strip():
            raise InputError(f"the name of cluster {cluster} is empty: write {cluster}=NAME")

    kept = classifier.making_room_for(chosen.values()).names
    return [chosen.get(cluster) or kept[owner] for cluster, owner in enumerate(owners)]


def _vote(classifier: Classifier, outputs: np.ndarray, labels: Sequence[str]) -> dict[int, str]:
    """Each cluster takes its examples' commonest label; on a tie, that of the nearer examples."""
    from scipy.optimize import linear_sum_assignment

    outputs = outputs.astype(np.int64)
    distances = -outputs if classifier.prototypes is None else classifier.distances(outputs)
    names, codes = np.unique(labels, return_inverse=True)
    votes = np.zeros((distances.shape[1], len(names)))
    np.add.at(votes, (distances.argmin(axis=1), codes), 1)
    remoteness = np.stack([distances[codes == n].mean(axis=0) for n in range(len(names))], axis=1)
    preference = votes - (remoteness - remoteness.min()) / (np.ptp(remoteness) + 1)
    chosen = {int(n): int(preference[n].argmax()) for n in np.flatnonzero(votes.any(axis=1))}

    # One stray example must not leave its label without a cluster while a cluster has no label.
    free = sorted(set(range(len(votes))) - chosen.keys())
    losers = sorted(set(range(len(names))) - set(chosen.values()))
    for row, column in zip(*linear_sum_assignment(remoteness[np.ix_(free, losers)]), strict=True):
        chosen[free[row]] = losers[column]
    return {cluster: str(names[code]) for cluster, code in chosen.items()}
