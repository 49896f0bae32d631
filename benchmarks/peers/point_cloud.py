"""The $P recogniser of Vatavu, Anthony and Wobbrock: greedy matching of 32-point clouds."""

import numpy as np

POINTS = 32
_STARTS = range(0, POINTS, int(POINTS**0.5))


def cloud(strokes):
    """Points at even distances along the ink, scaled to a unit box and centred on their mean."""
    points = np.concatenate(strokes).astype(float)
    steps = [np.r_[0, np.linalg.norm(np.diff(stroke, axis=0), axis=1)] for stroke in strokes]
    along = np.concatenate(steps).cumsum()
    places = np.linspace(0, along[-1], POINTS)
    even = np.stack([np.interp(places, along, axis) for axis in points.T], axis=1)
    return np.float32((even - even.mean(axis=0)) / max(np.ptp(even, axis=0).max(), 1e-9))


def distances(clouds):
    """Between every two clouds: the best greedy match over starting points and both directions."""
    one_way = np.array([_greedy(first, clouds) for first in clouds])
    return np.minimum(one_way, one_way.T)


def _greedy(first, others):
    gaps = np.hypot(*(first.T[:, :, None, None] - others.transpose(2, 0, 1)[:, None]))
    taken = np.zeros((len(_STARTS), len(others), POINTS), np.float32)
    totals, where = np.zeros(taken.shape[:2]), np.indices(taken.shape[:2])
    for step in range(POINTS):
        free = gaps[(np.array(_STARTS) + step) % POINTS] + taken
        nearest = (*where, free.argmin(axis=2))
        totals += (1 - step / POINTS) * free[nearest]
        taken[nearest] = np.inf
    return totals.min(axis=0)
