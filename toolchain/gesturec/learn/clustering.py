"""Clusters from the graph that joins each gesture to its nearest neighbours."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg
from sklearn.cluster import KMeans

from gesturec.learn.styles import reunited

MAX_AUTO_CLUSTERS = 40
_LEAST_AUTO_SIZE = 5
_NEIGHBOURS = 10
_NEIGHBOUR_SHARE = 0.15  # of a cluster of average size
_FAR_WEIGHT = 0.15  # of all far pairs together: joins islands to whatever they most resemble


def joined(embeddings: Sequence[np.ndarray]) -> np.ndarray:
    """Unit vectors whose likeness is the mean of that in each embedding."""
    return np.concatenate(embeddings, axis=1) / np.float32(np.sqrt(len(embeddings)))


def agreed_clusters(
    embeddings: Sequence[np.ndarray], count: int, people: np.ndarray | None
) -> tuple[np.ndarray, tuple[float, ...]]:
    """The clusters of all embeddings together, and how well each alone finds them again."""
    found = spectral_clusters(joined(embeddings), count, people)
    opinions = [spectral_clusters(embedding, count, people) for embedding in embeddings]
    return found, stability(found, opinions, count)


def spectral_clusters(
    vectors: np.ndarray, count: int, people: np.ndarray | None = None
) -> np.ndarray:
    """The cluster of each unit vector, numbered from the largest cluster down."""
    size = len(vectors) / count
    neighbours = max(min(_NEIGHBOURS, size / 2), _NEIGHBOUR_SHARE * size)
    graph = _graph(vectors, neighbours)
    _, modes = _slowest_modes(graph, count)
    modes /= np.linalg.norm(modes, axis=1, keepdims=True) + 1e-12
    clusters = KMeans(count, n_init=10, random_state=0).fit_predict(modes)
    if people is not None:
        clusters = reunited(clusters, vectors, graph, np.unique(people, return_inverse=True)[1])
    return np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))[clusters]


def natural_count(vectors: np.ndarray) -> int:
    """The number of clusters after which cutting the graph suddenly gets harder.

    The jump in the Laplacian's eigenvalues is summed over a sparse, a middling and a dense graph.
    """
    most = min(MAX_AUTO_CLUSTERS, len(vectors) // _LEAST_AUTO_SIZE)
    if most <= 2:
        return min(2, len(vectors))
    jumps = np.zeros(most - 1)
    for share in (0.02, 0.04, 0.06):
        costs, _ = _slowest_modes(_graph(vectors, share * max(len(vectors), 100)), most + 1)
        jumps += np.diff(np.log(costs[1:].clip(1e-6)))
    return 2 + int(jumps.argmax())


def stability(clusters: np.ndarray, others: Sequence[np.ndarray], count: int) -> tuple[float, ...]:
    """For each cluster, its mean overlap (Jaccard) with its best match in each other clustering."""
    overlaps = []
    for other in others:
        both = np.bincount(clusters * count + other, minlength=count**2).reshape(count, count)
        either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
        overlaps.append((both / either.clip(1)).max(axis=1))
    return tuple(np.mean(overlaps, axis=0).round(3).tolist())


def _graph(vectors: np.ndarray, neighbours: float) -> np.ndarray:
    """The weight of the edge between each two gestures."""
    likeness = vectors @ vectors.T
    far = np.exp(4 * (likeness - 1))
    np.fill_diagonal(likeness, -2)
    reach = max(1, int(neighbours))
    # Everything as near as the last neighbour counts, so that equal gestures fare alike.
    edge = np.partition(likeness, -reach, axis=1)[:, -reach, None]
    near = (likeness >= edge - 1e-6).astype(np.float32)
    near /= near.sum(axis=1, keepdims=True)
    return (near + near.T) / 2 + far * (_FAR_WEIGHT / far.sum(axis=1).mean())


def _slowest_modes(graph: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The least eigenvalues of the normalised Laplacian, rising, and their eigenvectors."""
    scales = graph.sum(axis=1) ** -0.5
    laplacian = np.eye(len(graph), dtype=np.float32) - graph * scales * scales[:, None]
    return scipy.linalg.eigh(laplacian, subset_by_index=[0, count - 1])
