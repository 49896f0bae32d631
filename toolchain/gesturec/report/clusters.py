"""What the integer model makes of a set of gestures, cluster by cluster."""

import base64
import io
from collections import Counter
from dataclasses import dataclass

import numpy as np
from PIL import Image

from gesturec.model import REJECTED
from gesturec.report.content import ReportContent

_EXAMPLES = 6
_MAPPED = 800  # gestures; t-SNE's time grows faster than their number
_THUMBNAIL = (64, 64)


@dataclass(frozen=True)
class Example:
    picture: str  # a data URL
    label: str | None
    rejected: bool


@dataclass(frozen=True)
class Cluster:
    """`label` is the commonest among its gestures, and `purity` the share that have it."""

    name: str
    size: int
    rejected: int
    stability: float | None
    label: str | None
    purity: float
    typical: list[Example]
    doubtful: list[Example]


@dataclass(frozen=True, eq=False)
class Map:
    """Places from 0 to 1 for some of the gestures and for each prototype, with their classes."""

    places: np.ndarray
    classes: np.ndarray
    rejected: np.ndarray
    centres: np.ndarray
    centre_classes: tuple[int, ...]


class Survey:
    """The gestures of a report, run through its model."""

    def __init__(self, content: ReportContent) -> None:
        self._content = content
        self._classifier = classifier = content.model.classes()
        self._vectors = content.model.network.run(content.model.quantize_inputs(content.inputs))
        self._classes = classifier.classify(self._vectors, reject=False)
        self._rejected = classifier.classify(self._vectors) == REJECTED
        distances = np.sort(classifier.distances(self._vectors), axis=1)
        self._nearest = distances[:, 0]
        self._doubt = self._nearest / (distances[:, :2][:, -1] + 1)

    def clusters(self) -> list[Cluster]:
        return [self._cluster(index) for index in range(len(self._classifier.names))]

    def map(self) -> Map:
        """t-SNE of an even sample of the vectors, together with the prototypes."""
        prototypes = self._classifier.prototypes
        assert prototypes is not None
        random = np.random.default_rng(0)
        shown = random.permutation(len(self._vectors))[:_MAPPED]
        places = _embed(np.vstack([self._vectors[shown], prototypes]), len(prototypes), random)
        return Map(
            places[: len(shown)],
            self._classes[shown],
            self._rejected[shown],
            places[len(shown) :],
            self._classifier.owners,
        )

    def _cluster(self, index: int) -> Cluster:
        members = np.flatnonzero(self._classes == index)
        labels, stability = self._content.labels, self._content.stability
        commonest = Counter(labels[n] for n in members.tolist()).most_common(1) if labels else []
        label, count = commonest[0] if commonest else (None, 0)
        by_distance = members[np.argsort(self._nearest[members], kind="stable")]
        typical = by_distance[: min(_EXAMPLES, (len(members) + 1) // 2)]
        others = by_distance[len(typical) :]
        others = others[np.argsort(-self._doubt[others], kind="stable")]
        # Mostly gestures that the chip accepts, since those are the ones that can mislead.
        accepted, rejected = others[~self._rejected[others]], others[self._rejected[others]]
        rejected = rejected[: max(_EXAMPLES // 3, _EXAMPLES - len(accepted))]
        doubtful = [*accepted[: _EXAMPLES - len(rejected)], *rejected]
        return Cluster(
            self._classifier.names[index],
            len(members),
            int(self._rejected[members].sum()),
            stability[index] if stability else None,
            label,
            count / max(len(members), 1),
            [self._example(n) for n in typical],
            [self._example(n) for n in doubtful],
        )

    def _example(self, index: int) -> Example:
        labels = self._content.labels
        picture = _data_url(self._content.inputs[index])
        return Example(picture, labels[index] if labels else None, bool(self._rejected[index]))


def _embed(vectors: np.ndarray, clusters: int, random: np.random.Generator) -> np.ndarray:
    from sklearn.manifold import TSNE

    # t-SNE needs two features and cannot start from identical vectors, which int8 often gives.
    padded = np.pad(vectors, ((0, 0), (0, 1)))
    jittered = padded + random.uniform(-0.25, 0.25, padded.shape)
    # With more neighbours than a cluster has members, it would shrink to a dot.
    perplexity = min(max(len(vectors) / clusters / 4, 7), 30, (len(vectors) - 1) / 3)
    steps = 1000 if len(vectors) < _MAPPED // 4 else 400  # few points take longer to settle
    tsne = TSNE(perplexity=perplexity, max_iter=steps, random_state=0)
    places = tsne.fit_transform(jittered)
    return (places - places.min(axis=0)) / np.ptp(places, axis=0).clip(1e-9)


def _data_url(values: np.ndarray) -> str:
    """An input as a picture, its largest values darkest."""
    plane = values.max(axis=2) if values.shape[:2] != (1, 1) else values[0]
    ink = (plane - plane.min()) / (np.ptp(plane) or 1)
    picture = Image.fromarray(np.rint(255 - 255 * ink).astype(np.uint8))
    picture.thumbnail(_THUMBNAIL)
    file = io.BytesIO()
    picture.save(file, "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
