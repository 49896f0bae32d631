"""Made-up handwriting: as many kinds of glyph as training wants, each drawn more than once.

A glyph is a chain of lines and arcs, joined smoothly, by corners, by cusps or by lifting the pen.
"""

import numpy as np

from gesturec.data.augment import Paths

SEGMENTS = 6
POINTS = 48
_FAMILY = 4


def glyph_pairs(count: int, rng: np.random.Generator) -> Paths:
    """Two drawings each of `count` glyphs. Neighbours differ in a segment or two, as n and h do."""
    ancestors = np.arange(count) // _FAMILY * _FAMILY
    changed = rng.random((count, SEGMENTS)) < 0.25
    own = _segments(count, rng)
    heading, corner, bend, length, lift = (
        np.where(changed, values, values[ancestors]).repeat(2, axis=0) for values in own
    )
    used = rng.integers(2, SEGMENTS + 1, count)[ancestors] - (rng.random(count) < 0.25)
    remaining = used.repeat(2)[:, None] - np.arange(SEGMENTS)
    corner[:, 0], lift[:, 0] = heading[:, 0], False
    starts = (corner + bend).cumsum(axis=1) - bend

    # People keep a segment's direction, whatever slips came before it.
    turn_error, bend_error, length_error = rng.standard_normal((3, *length.shape))
    bend_error *= 0.2 + 0.05 * np.abs(bend)
    return _traced(
        starts + 0.08 * turn_error - bend_error / 2,
        bend + bend_error,
        length * np.exp(0.12 * length_error) * (remaining > 0),
        lift & (remaining > 1),
    )


def _segments(count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    shape = count, SEGMENTS
    heading = rng.choice([0, 0.25, 0.5, 0.5, 0.5, 0.75, 1, 1.5, 1.75], shape) * np.pi
    corner = rng.choice([0, 0, 0, 1, 1, 0.5, -0.5, 0.75, -0.75], shape) * np.pi
    bend = rng.choice([0, 0, 1, -1], shape) * rng.uniform(0.8, 5.5, shape)
    length = rng.uniform(0.25, 1.3, shape) * (1 + 0.15 * np.abs(bend))
    return heading + rng.normal(0, 0.15, shape), corner, bend, length, rng.random(shape) < 0.12


def _traced(starts: np.ndarray, bend: np.ndarray, length: np.ndarray, lift: np.ndarray) -> Paths:
    """Points at even distances along the chain."""
    ends = length.cumsum(axis=1)
    along = ends[:, -1:] * ((np.arange(POINTS) + 0.5) / POINTS)
    segment = (along[:, :, None] > ends[:, None]).sum(axis=2)
    start, turn, size, end, lifted = (
        np.take_along_axis(values, segment, axis=1) for values in (starts, bend, length, ends, lift)
    )
    angles = (start + turn * (1 - (end - along) / size)).astype(np.float32)
    points = np.stack([np.cos(angles), np.sin(angles)], axis=2).cumsum(axis=1)
    # Points of a lifted segment wait where the pen comes down again, and leave no ink on the way.
    landing = np.where(lifted & np.roll(lifted, -1, axis=1), POINTS - 1, np.arange(POINTS))
    landing = np.minimum.accumulate(landing[:, ::-1], axis=1)[:, ::-1]
    pen_down = ~lifted | np.roll(lifted, 1, axis=1)
    pen_down[:, 0] = False
    return np.take_along_axis(points, landing[..., None], axis=1), pen_down
