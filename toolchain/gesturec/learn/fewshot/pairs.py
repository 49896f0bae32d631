"""Training batches in which inputs 2n and 2n + 1 show the same gesture, and no others do.

Real gestures are few in kind, so they come mirrored as further kinds, among simulated ones.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from gesturec.data import Dataset, augment, draw
from gesturec.data.sound.doppler import simulate_images
from gesturec.data.sound.variation import vary_images
from gesturec.learn.fewshot.glyphs import POINTS, glyph_pairs
from gesturec.model import FoilFrontEnd, SoundFrontEnd
from gesturec.progress import progress

Batches = Callable[[], np.ndarray]

_STROKE_PAIRS = 128
_STROKE_VARIATION = 0.5
_SOUND_CLASSES = 16  # of one person in a batch
_SOUND_PEOPLE = 4
_ACROSS_PEOPLE = 0.5


def group(dataset: Dataset) -> dict[str, dict[str, list[int]]]:
    """Indices by person and label. Without labels, each gesture is a class of its own."""
    people: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index in range(len(dataset)):
        user = dataset.users[index] if dataset.users else ""
        people[user][dataset.labels[index] if dataset.labels else str(index)].append(index)
    return {user: dict(classes) for user, classes in people.items()}


def stroke_batches(dataset: Dataset | None, foil: FoilFrontEnd, rng: Generator) -> Batches:
    """A real pair comes from one person, since people draw one symbol in different orders."""
    kinds = (
        [kind for person in group(dataset).values() for kind in person.values()] if dataset else []
    )
    real = dataset.strokes.resampled(POINTS) if dataset and dataset.strokes else None
    real_count = min(len(kinds), _STROKE_PAIRS // 4)
    scribble_count = (_STROKE_PAIRS - real_count) // 4

    def batch() -> np.ndarray:
        points, pen_down = augment.scribbles(scribble_count, POINTS, rng, corners=6)
        parts = [
            glyph_pairs(_STROKE_PAIRS - real_count - scribble_count, rng),
            (points.repeat(2, axis=0), pen_down.repeat(2, axis=0)),
        ]
        if real is not None:
            chosen = rng.choice(len(kinds), real_count, replace=False)
            indices = np.ravel([_two_of(kinds[n], rng) for n in chosen])
            turns = rng.choice(np.array([-1, 1], np.float32), (real_count, 1, 3)).repeat(2, axis=0)
            mirrored = real[0][indices] * turns[..., :2]
            turned = np.where(turns[..., 2:] > 0, mirrored, mirrored[..., ::-1])
            parts.append((turned, real[1][indices]))
        points, pen_down = (np.concatenate(values) for values in zip(*parts, strict=True))
        varied = augment.vary_strokes(points, pen_down, rng, _STROKE_VARIATION)
        return draw(*varied, foil).astype(np.float32)

    return batch


def sound_batches(
    dataset: Dataset | None, front_end: SoundFrontEnd, simulated_people: int, rng: Generator
) -> Batches:
    """A batch holds many gestures of few people, so that the room is no clue to the gesture."""
    real = dataset.inputs(front_end, front_end.shape) if dataset else None
    people = list(group(dataset).values()) if dataset else []
    simulated = []
    with progress("Simulating gestures", simulated_people) as advance:
        for _ in range(simulated_people):
            simulated.append(simulate_images(_SOUND_CLASSES, 2, rng).reshape(-1, *front_end.shape))
            advance(1)

    def real_pairs() -> list[int]:
        person, other = (people[n] for n in rng.integers(len(people), size=2))
        labels, indices = list(person), []
        for n in rng.choice(len(labels), min(len(labels), _SOUND_CLASSES), replace=False):
            first, second = _two_of(person[labels[n]], rng)
            if labels[n] in other and rng.random() < _ACROSS_PEOPLE:
                second = _two_of(other[labels[n]], rng)[0]
            indices += [first, second]
        return indices

    def batch() -> np.ndarray:
        flips = [(), (1,), (2,), (1, 2)]  # of time and of direction
        count = _SOUND_PEOPLE if real is None else _SOUND_PEOPLE // 2
        parts = [
            np.flip(front_end.quantization.dequantize(simulated[n]), flips[rng.integers(4)])
            for n in rng.choice(len(simulated), count, replace=False)
        ]
        if real is not None:
            parts += [real[real_pairs()], np.flip(real[real_pairs()], flips[rng.integers(1, 4)])]
        return vary_images(np.concatenate(parts), rng)

    return batch


def _two_of(indices: list[int], rng: Generator) -> tuple[int, int]:
    """Different ones, if there are two."""
    first, onward = rng.random(2)
    at = int(first * len(indices))
    return indices[at], indices[(at + 1 + int(onward * (len(indices) - 1))) % len(indices)]
