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


def two_gestures_and_a_style_between():
    """The style is a way to draw gesture 1, but lies a little nearer to gesture 0."""
    rng = np.random.default_rng(0)
    kinds, people = np.repeat([0, 1, 2], [80, 60, 20]), np.tile(np.repeat(np.arange(8), 10), 2)
    centres = np.eye(16)[:3]
    centres[2] += 0.5 * centres[0] + 0.3 * centres[1]
    vectors = centres[kinds] + rng.normal(0, 0.07, (160, 16))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors.astype(np.float32), people


def test_a_style_joins_the_gesture_that_its_people_otherwise_lack():
    vectors, people = two_gestures_and_a_style_between()
    by_looks = clustering.spectral_clusters(vectors, 2)
    by_people = clustering.spectral_clusters(vectors, 2, people)
    assert np.array_equal(by_looks == by_looks[0], np.repeat([True, False, True], [80, 60, 20]))
    assert np.array_equal(by_people == by_people[0], np.repeat([True, False], 80))


@pytest.mark.parametrize(
    "people",
    [np.zeros(160), np.arange(160), np.repeat([0, 1, 2], [80, 60, 20])],
    ids=["one person", "one gesture each", "each has gestures of their own"],
)
def test_people_who_give_no_evidence_change_nothing(people):
    vectors, _ = two_gestures_and_a_style_between()
    by_people = clustering.spectral_clusters(vectors, 2, people)
    assert np.array_equal(by_people, clustering.spectral_clusters(vectors, 2))
