"""From unlabelled gestures to a `Lesson`."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from gesturec.convert.scales import Scheme, tensor_quantization
from gesturec.data import Dataset, split
from gesturec.learn import clustering
from gesturec.learn.descent import reproducible
from gesturec.learn.lesson import CERTAIN, Examples, Inputs, Lesson
from gesturec.learn.material import Material, material_of
from gesturec.learn.spaces import Recipe, check_request, input_shape
from gesturec.learn.teacher import Teacher
from gesturec.model import FoilFrontEnd, FrontEnd, Quantization, Shape
from gesturec.model.checks import require
from gesturec.progress import progress

_MAX_GESTURES = 16_000
_MAX_GESTURE_VALUES = 2**24
_MAX_GRAPH_SIZE = 2000
_MAX_GRAPH_VALUES = 2**22
_HELD_OUT_SHARE = 0.15
_LEAST_TO_HOLD_OUT = 4  # gestures a cluster
_VIEWS = 300_000
_MAX_VIEW_BYTES = 2**24
_NEAR_VIEWS = 12_000
_NEAR_STRENGTH = 0.4
_STRENGTHS = (0.5, 0.8, 1.0, 1.2)
_CHUNK = 256


def prepare(
    dataset: Dataset,
    front_end: FrontEnd,
    shape: Shape,
    *,
    recipe: Recipe,
    clusters: int | Literal["auto"],
    quantization: Scheme = "power-of-two",
    seed: int = 0,
    effort: float = 1.0,
    device: str = "cpu",
) -> Lesson:
    """Train the teacher, find its clusters and render what the trials learn from.

    Labels play no part. Of very many gestures, a random sample is used.
    """
    check_request(len(dataset), shape, recipe, clusters, quantization)
    shape = input_shape(recipe, front_end, shape)
    size = math.prod(shape)
    with reproducible(seed) as rng:
        sample = _sample(len(dataset), min(_MAX_GESTURES, _MAX_GESTURE_VALUES // size), rng)
        dataset = dataset.without_labels().select(sample)
        real = dataset.inputs(front_end, shape)
        lesson = _untaught(dataset, real, front_end, recipe, clusters, quantization, seed)
        if recipe == "paper" and clusters != "auto":
            return lesson

        material = material_of(dataset, real, front_end)
        studied = _sample(len(material), min(_MAX_GRAPH_SIZE, _MAX_GRAPH_VALUES // size), rng)
        people = np.array(dataset.users)[studied] if dataset.users else None
        with progress("Teacher", Teacher.steps(effort)) as advance:
            teacher = Teacher(material.select(studied), rng, effort, device)
            embeddings = teacher.embeddings(advance)
            if clusters == "auto":
                natural = clustering.natural_count(clustering.joined(embeddings))
                lesson = replace(lesson, clusters=min(lesson.clusters, natural))
            if recipe == "paper":
                return lesson
            found, stability = clustering.agreed_clusters(embeddings, lesson.clusters, people)
            namer = teacher.namer(found, lesson.clusters, advance)
            return _rendered(replace(lesson, stability=stability), material, namer, rng, effort)


def _untaught(
    dataset: Dataset,
    real: np.ndarray,
    front_end: FrontEnd,
    recipe: Recipe,
    clusters: int | Literal["auto"],
    quantization: Scheme,
    seed: int,
) -> Lesson:
    """The gestures alone. With `auto`, its number of clusters is the most that there can be."""
    inputs = _inputs(real, front_end, real.shape[1:], quantization)
    packed = inputs.pack(real)
    different = len(np.unique(packed, axis=0))
    _check_variety(different, clusters)
    gestures = Examples(packed, np.zeros((len(real), 0), np.uint8), np.zeros(len(real), bool))
    if len(real) >= _LEAST_TO_HOLD_OUT * (2 if clusters == "auto" else clusters):
        gestures.held_out[split(dataset, _HELD_OUT_SHARE, seed)[1]] = True
    count = different if clusters == "auto" else clusters
    return Lesson(recipe, quantization, inputs, count, (), gestures, gestures[:0], gestures[:0])


def _check_variety(different: int, clusters: int | str) -> None:
    require(different > 1, "all the gestures look the same to the network: record different ones")
    require(
        not isinstance(clusters, int) or different >= clusters,
        f"only {different} of the gestures look different to the network, too few for {clusters} "
        "clusters: record more, or lower --clusters",
    )


def _sample(count: int, most: int, rng: Generator) -> np.ndarray:
    return np.sort(rng.permutation(count)[:most])


def _inputs(real: np.ndarray, front_end: FrontEnd, shape: Shape, scheme: Scheme) -> Inputs:
    binary = isinstance(front_end, FoilFrontEnd)
    form = Quantization() if binary else tensor_quantization(real, scheme)
    return Inputs(front_end, shape, form, float(real.min()), float(real.max()))


def _rendered(
    lesson: Lesson,
    material: Material,
    namer: Callable[[Material], np.ndarray],
    rng: Generator,
    effort: float,
) -> Lesson:
    def examples(sources: np.ndarray, strength: float | None) -> Examples:
        """Variations of some gestures; with no `strength`, stray shapes."""
        shapes = material.select(sources)
        if strength != 0:
            shapes = shapes.strays(rng) if strength is None else shapes.varied(rng, strength)
        chances = np.rint(namer(shapes) * CERTAIN).astype(np.uint8)
        held_out = lesson.gestures.held_out[sources]
        return Examples(lesson.inputs.pack(shapes.inputs()), chances, held_out)

    def stock(count: float, strengths: tuple[float | None, ...]) -> Examples:
        rounds = max(1, round(count / _CHUNK / len(strengths)))
        sources = np.resize(rng.permutation(len(material)), (rounds * len(strengths), _CHUNK))
        return Examples.joined(*map(examples, sources, strengths * rounds))

    everyone = np.arange(len(material))
    plain = [examples(everyone[n : n + _CHUNK], 0) for n in everyone[::_CHUNK]]
    gestures = replace(lesson.gestures, chances=Examples.joined(*plain).chances)
    room = _MAX_VIEW_BYTES / (gestures.inputs.shape[1] + lesson.clusters + 1)
    share = min(effort, 1)
    return replace(
        lesson,
        gestures=gestures,
        near=stock(min(_NEAR_VIEWS * share**0.5, room / 4), (_NEAR_STRENGTH,)),
        views=stock(min(_VIEWS * share, room), (*_STRENGTHS, None)),
    )
