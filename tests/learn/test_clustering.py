import numpy as np
import pytest

from gesturec.learn import clustering


def blobs(sizes, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    vectors = np.eye(32)[labels] + rng.normal(0, 0.07, (len(labels), 32))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32), labels


def test_unequal_clusters_are_found_and_numbered_by_size():
    vectors, labels = blobs([20, 100, 50, 30])
    found = clustering.spectral_clusters(vectors, 4)
    assert np.array_equal(found, np.array([3, 0, 1, 2])[labels])


@pytest.mark.parametrize("sizes", [[40] * 2, [12] * 5, [20, 100, 50, 30], [30] * 16, [20] * 26])
def test_the_natural_count_is_the_number_of_blobs(sizes):
    assert clustering.natural_count(blobs(sizes)[0]) == len(sizes)


def test_stability_is_the_mean_best_overlap():
    clusters = np.array([0, 0, 1, 1, 2, 2])
    renumbered, moved = np.array([2, 2, 0, 0, 1, 1]), np.array([0, 0, 1, 1, 1, 2])
    expected = (1, (1 + 2 / 3) / 2, (1 + 1 / 2) / 2)
    assert clustering.stability(clusters, [renumbered, moved], 3) == pytest.approx(expected, 1e-3)
