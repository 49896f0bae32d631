"""From a trained encoder to a model: quantization, K-Means centroids and rejection thresholds."""

from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans

from gesturec.convert.quantize import quantize
from gesturec.learn.lesson import Examples, Lesson
from gesturec.learn.spaces import numbered_classes
from gesturec.model import Classifier, Model, Network, Reference
from gesturec.model.arithmetic import round_half_away
from gesturec.model.classifier import peaks

_CALIBRATION_SIZE = 1024
_MAX_CLUSTERED = 8192
_LOST_TO_PEAK = 0.007  # of slightly varied training gestures
_LOST_TO_DISTANCE = 0.001


def quantized(lesson: Lesson, network: Network) -> Network:
    seen = lesson.views if len(lesson.views) else lesson.gestures
    inputs = lesson.inputs
    return quantize(
        network,
        inputs.real(spread(seen, _CALIBRATION_SIZE).inputs),
        lesson.quantization,
        binary_input=inputs.binary,
        input=inputs.form,
    )


def packaged(lesson: Lesson, original: Network, integer: Network, gestures: Examples) -> Model:
    """Cluster `gestures` by their float vectors, and put an int8 centroid in each cluster."""
    gestures = spread(gestures, _MAX_CLUSTERED)
    vectors = original.run(lesson.inputs.real(gestures.inputs))
    if lesson.recipe == "paper":
        k_means = KMeans(lesson.clusters, init="k-means++", n_init=10, random_state=0)
    else:
        # Starting from the teacher's clusters keeps their numbers.
        weights = gestures.chances + 1e-3
        k_means = KMeans(lesson.clusters, init=weights.T @ vectors / weights.sum(axis=0)[:, None])
    members = k_means.fit_predict(vectors)

    stored = integer.run(lesson.inputs.integers(gestures.inputs))
    centroids = integer.quantizations[-1].quantize(k_means.cluster_centers_)
    for cluster in np.unique(members):
        centroids[cluster] = round_half_away(stored[members == cluster].mean(axis=0))
    classifier = numbered_classes(centroids)
    if lesson.recipe == "best":
        classifier = _with_rejection(classifier, stored)
    reference = Reference(original, k_means.cluster_centers_.astype(np.float32))
    return Model(lesson.inputs.front_end, integer, classifier, reference)


def spread(examples: Examples, most: int) -> Examples:
    """At most so many, the same ones each time."""
    if len(examples) <= most:
        return examples
    return examples[np.random.default_rng(0).choice(len(examples), most, replace=False)]


def _with_rejection(classifier: Classifier, vectors: np.ndarray) -> Classifier:
    """Thresholds that give up a fixed small share of the training gestures."""
    farthest = np.quantile(classifier.distances(vectors).min(axis=1), 1 - _LOST_TO_DISTANCE)
    return replace(
        classifier,
        max_distances=np.full(len(classifier.names), np.ceil(farthest), np.int32),
        min_peak=int(np.quantile(peaks(vectors), _LOST_TO_PEAK)),
    )
