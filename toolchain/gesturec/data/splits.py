"""Holding gestures out of training."""

import numpy as np

from gesturec.data.dataset import Dataset


def split(dataset: Dataset, fraction: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Sorted indices to keep and to hold out, the latter about `fraction` of all.

    Whole people are held out, unless they are unknown or so uneven that this would take under half
    the share, or both over twice the share and over half of all. Labels play no part.
    """
    random = np.random.default_rng(seed)
    count = len(dataset)
    wanted = min(max(round(fraction * count), 1), count - 1) if fraction > 0 else 0
    held = _whole_people(dataset.users, wanted, random) if dataset.users and wanted else None
    if held is None:
        held = random.permutation(count) < wanted
    return np.flatnonzero(~held), np.flatnonzero(held)


def _whole_people(
    users: tuple[str, ...], wanted: int, random: np.random.Generator
) -> np.ndarray | None:
    _, people, sizes = np.unique(users, return_inverse=True, return_counts=True)
    most = min(max(2 * wanted, len(users) // 2), len(users) - 1)
    chosen, total = np.zeros(len(sizes), bool), 0
    for person in random.permutation(len(sizes)):
        larger = total + sizes[person]
        if larger <= most and (total == 0 or abs(larger - wanted) < abs(total - wanted)):
            chosen[person], total = True, larger
    return chosen[people] if 2 * total >= wanted else None
