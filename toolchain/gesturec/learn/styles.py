"""Telling another style of one gesture from another gesture, by who drew it.

A 7 without its bar looks more like a 1 than like a barred 7. But those who draw it that way also
draw ordinary 1s and no barred 7s, so the clusters are spread more evenly over people when it joins
the 7s. That evidence is weighed against the cost of cutting the neighbour graph there.
"""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.special import xlogy
from sklearn.metrics import adjusted_mutual_info_score

_EVIDENCE_WEIGHT = 0.35  # of one nat, in units of one gesture's edges
_MOST_DEPENDENCE = 0.15  # beyond this, people evidently do not all make the same gestures
_LEAST_STYLE_SIZE = 3
_MOST_STYLE_SHARE = 0.6  # of its cluster
_MOST_MOVES = 20


def reunited(
    clusters: np.ndarray, vectors: np.ndarray, graph: np.ndarray, people: np.ndarray
) -> np.ndarray:
    """Move whole styles between clusters for as long as that pays. `people` are numbered from 0.

    Nothing moves unless several people each made about the same mix of gestures.
    """
    count, contributions = clusters.max() + 1, np.bincount(people)
    if (
        len(contributions) < 2
        or contributions.mean() < count
        or adjusted_mutual_info_score(people, clusters) > _MOST_DEPENDENCE
    ):
        return clusters
    clusters = clusters.copy()
    for _ in range(_MOST_MOVES):
        styles = _styles(clusters, vectors)
        changes = _cost_changes(styles, clusters, graph, people)
        if changes.min(initial=0) > -1e-3:
            break
        style, cluster = np.unravel_index(changes.argmin(), changes.shape)
        clusters[styles[style] > 0] = cluster
    return clusters


def _styles(clusters: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """A row of 0 and 1 for each branch of each cluster's dendrogram."""
    branches = []
    for cluster in np.flatnonzero(np.bincount(clusters) > _LEAST_STYLE_SIZE):
        members = np.flatnonzero(clusters == cluster)
        groups = [[member] for member in members]
        for left, right in linkage(vectors[members], "average", "sqeuclidean")[:, :2].astype(int):
            groups.append(groups[left] + groups[right])
        most = _MOST_STYLE_SHARE * len(members)
        branches += [group for group in groups if _LEAST_STYLE_SIZE <= len(group) <= most]
    styles = np.zeros((len(branches), len(clusters)), np.float32)
    for row, branch in zip(styles, branches, strict=True):
        row[branch] = 1
    return styles


def _cost_changes(
    styles: np.ndarray, clusters: np.ndarray, graph: np.ndarray, people: np.ndarray
) -> np.ndarray:
    """What moving each style (rows) to each cluster (columns) adds to the normalised cut plus
    the mutual information of cluster and person."""
    members, makers = (np.eye(ids.max() + 1, dtype=np.float32)[ids] for ids in (clusters, people))
    mean_size, degrees = len(clusters) / members.shape[1], graph.sum(axis=1)

    def cost(inner: np.ndarray, volume: np.ndarray, by_person: np.ndarray) -> np.ndarray:
        sizes = by_person.sum(axis=-1)
        dependence = xlogy(by_person, by_person).sum(axis=-1) - xlogy(sizes, sizes)
        return _EVIDENCE_WEIGHT * dependence - mean_size * inner / volume

    inner = (graph @ members * members).sum(axis=0)
    volume, by_person = degrees @ members, members.T @ makers
    edges = styles @ graph
    links, own = 2 * edges @ members, (edges * styles).sum(axis=1)
    own_volume, own_people = styles @ degrees, styles @ makers
    rows, home = np.arange(len(styles)), clusters[styles.argmax(axis=1)]

    now = cost(inner, volume, by_person)
    left = cost(
        inner[home] - links[rows, home] + own,
        volume[home] - own_volume,
        by_person[home] - own_people,
    )
    joined = cost(
        inner + links + own[:, None], volume + own_volume[:, None], by_person + own_people[:, None]
    )
    changes = (left - now[home])[:, None] + joined - now
    changes[rows, home] = 0
    return changes
