"""From the encoder's vector to a class: the nearest prototype, or the largest output."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gesturec.model.checks import require

REJECTED = -1
MAX_CLASSES = 32767
MAX_PROTOTYPE_SIZE = 32768  # keeps a squared distance within int32


@dataclass(frozen=True, eq=False)
class Classifier:
    """Prototype p names class `owners[p]`; without prototypes, output n names class n.

    Ties go to the lowest index. `l2` is the squared distance. A vector is rejected when it lies
    further than `max_distances[p]` from its nearest prototype p, or when its peak,
    `size * max(vector) - sum(vector)`, is below `min_peak`. `numbered` says that the names are only
    the numbers of clusters that nobody has named yet.
    """

    names: tuple[str, ...]
    prototypes: np.ndarray | None = None
    owners: tuple[int, ...] = ()
    metric: Literal["l1", "l2"] = "l2"
    max_distances: np.ndarray | None = None
    min_peak: int | None = None
    numbered: bool = False

    def __post_init__(self) -> None:
        require(0 < len(self.names) <= MAX_CLASSES, f"there must be 1 to {MAX_CLASSES} classes")
        require(len(set(self.names)) == len(self.names), "two classes have the same name")
        require(self.min_peak is None or 0 <= self.min_peak < 2**31, "min_peak is out of range")
        if self.prototypes is None:
            require(not self.owners and self.max_distances is None, "prototypes are missing")
            return
        require(
            self.prototypes.ndim == 2 and self.prototypes.shape[1] <= MAX_PROTOTYPE_SIZE,
            f"prototypes must be vectors of at most {MAX_PROTOTYPE_SIZE} values",
        )
        object.__setattr__(self, "owners", self.owners or tuple(range(len(self.prototypes))))
        require(
            len(self.owners) == len(self.prototypes)
            and set(self.owners) == set(range(len(self.names))),
            "each prototype needs a class, and each class a prototype",
        )
        if self.max_distances is not None:
            require(
                self.max_distances.dtype == np.int32
                and self.max_distances.shape == (len(self.prototypes),)
                and self.max_distances.min() >= 0,
                "each prototype needs one int32 distance limit",
            )

    @property
    def stored_bytes(self) -> int:
        arrays = (self.prototypes, self.max_distances)
        return sum(array.nbytes for array in arrays if array is not None)

    def distances(self, vectors: np.ndarray) -> np.ndarray:
        """From each vector (rows) to each prototype (columns)."""
        assert self.prototypes is not None
        vectors = _widened(vectors)
        measure = np.abs if self.metric == "l1" else np.square
        return np.stack([measure(vectors - p).sum(axis=1) for p in self.prototypes], axis=1)

    def classify(self, vectors: np.ndarray, reject: bool = True) -> np.ndarray:
        """The class index of each vector, or `REJECTED`."""
        doubtful = np.zeros(len(vectors), bool)
        if self.prototypes is None:
            classes = vectors.argmax(axis=1)
        else:
            distances = self.distances(vectors)
            nearest = distances.argmin(axis=1)
            classes = np.array(self.owners)[nearest]
            if self.max_distances is not None:
                doubtful |= distances.min(axis=1) > self.max_distances[nearest]
        if self.min_peak is not None:
            doubtful |= peaks(vectors) < self.min_peak
        return np.where(doubtful & reject, REJECTED, classes)

    def making_room_for(self, labels: Collection[str]) -> "Classifier":
        """A cluster's number must not pass for a new label that happens to be the same digit."""
        if not self.numbered:
            return self
        names = tuple(f"cluster {name}" if name in labels else name for name in self.names)
        return replace(self, names=names)

    def name_of(self, index: int) -> str | None:
        return None if index == REJECTED else self.names[index]


def peaks(vectors: np.ndarray) -> np.ndarray:
    """How far the largest output stands above the mean, times the vector's size."""
    vectors = _widened(vectors)
    return vectors.shape[1] * vectors.max(axis=1) - vectors.sum(axis=1)


def _widened(vectors: np.ndarray) -> np.ndarray:
    return vectors.astype(np.int64) if vectors.dtype == np.int8 else vectors
