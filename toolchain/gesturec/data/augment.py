"""Random variations that keep what a gesture means, and shapes that mean nothing.

Strokes are `points` (gesture, point, x and y) and `pen_down` (gesture, point), which tells whether
ink joins a point to the one before it. Arrays are batch, row, column, channel.
"""

import numpy as np
from numpy.random import Generator

Paths = tuple[np.ndarray, np.ndarray]

# Standard deviations at strength 1, in radians or in halves of the gesture's longer side.
_ROTATION = 0.15
_SHEAR = 0.2
_LOG_ASPECT = 0.2
_WARP = 0.1
_WOBBLE = 0.03
_STROKE_SHIFT = 0.05
_MAX_TRIM = 0.12  # of the first and of the last stroke
_WAVES = 3
_WAVE_NUMBER = 1.8
_IMAGE_STRENGTH = 0.5  # an image is not fitted to its frame again afterwards
_LEAST_IMAGE_SIDE = 5


def normalized(points: np.ndarray) -> np.ndarray:
    """Centre each gesture on the origin, with its longer side from -1 to 1."""
    axes = np.ascontiguousarray(points.transpose(0, 2, 1))
    low, high = axes.min(axis=2, keepdims=True), axes.max(axis=2, keepdims=True)
    reach = (high - low).max(axis=1, keepdims=True) / 2
    return ((axes - (low + high) / 2) / np.where(reach > 0, reach, 1)).transpose(0, 2, 1)


def vary_strokes(
    points: np.ndarray, pen_down: np.ndarray, rng: Generator, strength: float = 1.0
) -> Paths:
    """Each gesture as another hand might draw it: trimmed, bent, slanted and stretched."""
    count, length = pen_down.shape
    strokes = np.cumsum(~pen_down, axis=1)
    rows = np.arange(count)[:, None]
    shifts = _normal(rng, _STROKE_SHIFT * strength, count, strokes.max(initial=0) + 1, 2)
    points = normalized(points) + shifts[rows, strokes]

    end_lengths = np.stack([(strokes == strokes[:, [end]]).sum(axis=1) for end in (0, -1)], axis=1)
    shares = rng.uniform(-1, 1, (count, 2)).clip(0) * min(_MAX_TRIM * strength, 0.4)
    trims = np.rint(shares * end_lengths).astype(np.intp)
    kept = np.clip(np.arange(length), trims[:, :1], length - 1 - trims[:, 1:])
    points = points.reshape(-1, 2).take(kept + rows * length, axis=0)

    harmonics = np.cos(np.outer(np.linspace(0, np.pi, length), [1, 2, 3, 4]), dtype=np.float32)
    points += harmonics @ _normal(rng, _WOBBLE * strength, count, 4, 2)
    return normalized(_distorted(points, rng, strength)), pen_down


def stray_strokes(points: np.ndarray, pen_down: np.ndarray, rng: Generator) -> Paths:
    """As many shapes that are unlikely to be gestures: scribbles, and gestures put out of shape.

    By chance a few do resemble a real gesture, as a 6 that is turned over does.
    """
    count, length = pen_down.shape
    points = normalized(points)
    scribbled, scribbled_down = scribbles(count, length, rng)
    angles = np.asarray(rng.integers(8, size=count) * np.pi / 4)
    mirrors = np.where((angles == 0) | (rng.random(count) < 0.5), -1, 1)
    turned = points @ _linear_maps(angles, np.zeros(count), mirrors)
    crossed, crossed_down = _overlaid((points, pen_down), scribbles(count, length, rng, corners=3))

    kinds = rng.choice(3, size=(count, 1), p=[0.55, 0.3, 0.15])
    stray = np.choose(kinds[..., None], [scribbled, turned, crossed])
    return vary_strokes(stray, np.choose(kinds, [scribbled_down, pen_down, crossed_down]), rng)


def scribbles(count: int, length: int, rng: Generator, corners: int = 10) -> Paths:
    """Lines and curves through 2 to `corners` random points, some with the pen lifted."""
    rows = np.arange(count)[:, None]
    knots = rng.uniform(-1, 1, (count, corners + 2, 2))
    # People favour the corners, edges and middle of the space they draw in.
    knots = np.where(rng.random((count, 1, 1)) < 0.5, np.rint(1.5 * knots).clip(-1, 1), knots)
    legs = rng.integers(1, corners, (count, 1))
    along = np.linspace(0, 1 - 1e-6, length) * legs
    leg, part = along.astype(np.intp), (along % 1)[..., None]
    before, start, end, after = (knots[rows, leg + n] for n in range(4))
    # A Catmull-Rom spline is the straight leg plus this bulge.
    bulge = (1 - part) * (2 * start - before - end) + part * (2 * end - start - after)
    curved = rng.random((count, 1, 1)) < 0.5
    points = start + part * (end - start) + curved * part * (1 - part) * bulge / 2

    lifts = rng.random((count, corners)) < rng.choice([0, 0.4, 0.8], (count, 1))
    lifts[:, ::2] = False
    lifted = lifts[rows, leg] & (leg < legs - 1)
    points = np.where(lifted[..., None], end, points)
    pen_down = ~lifted | np.roll(lifted, 1, axis=1)
    pen_down[:, 0] = False
    return normalized(points.astype(np.float32)), pen_down


def is_image(shape: tuple[int, ...]) -> bool:
    """Whether neighbours along both rows and columns can be taken as related."""
    return min(shape[:2]) >= _LEAST_IMAGE_SIDE


def vary_arrays(arrays: np.ndarray, rng: Generator, strength: float = 1.0) -> np.ndarray:
    """Images are bent and moved. Other arrays get noise, and a few values from one another."""
    if is_image(arrays.shape[1:]):
        return _warped(arrays, rng, strength * _IMAGE_STRENGTH)
    swapped = rng.random(arrays.shape, np.float32) < 0.1 * strength
    noise = _normal(rng, 0.2 * strength, *arrays.shape) * arrays.std(axis=0)
    return np.where(swapped, rng.permutation(arrays), arrays) + noise


def stray_arrays(arrays: np.ndarray, rng: Generator) -> np.ndarray:
    """As many arrays that are unlikely to be gestures: rolled, flipped, overlaid or shuffled."""
    kinds = [rng.permuted(arrays, axis=0), np.maximum(arrays, rng.permutation(arrays))]
    if is_image(arrays.shape[1:]):
        kinds += [np.roll(arrays, arrays.shape[axis] // 2, axis) for axis in (1, 2)]
        kinds += [np.flip(arrays, axis) for axis in (1, 2)]
    chosen = np.choose(rng.integers(len(kinds), size=(len(arrays), 1, 1, 1)), kinds)
    return vary_arrays(chosen, rng)


def _normal(rng: Generator, deviation: float, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape, np.float32) * np.float32(deviation)


def _linear_maps(angles: np.ndarray, shears: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Matrices for row vectors: scale x, shear, then rotate."""
    cos, sin = np.cos(angles), np.sin(angles)
    entries = [widths * cos, widths * sin, shears * cos - sin, shears * sin + cos]
    return np.stack(entries, axis=1, dtype=np.float32).reshape(-1, 2, 2)


def _distorted(points: np.ndarray, rng: Generator, strength: float) -> np.ndarray:
    """A smooth warp of the plane, then a linear map."""
    count = len(points)
    phases = points @ _normal(rng, _WAVE_NUMBER, count, 2, _WAVES)
    phases += rng.random((count, 1, _WAVES), np.float32) * np.float32(2 * np.pi)
    points = points + np.sin(phases) @ _normal(rng, _WARP * strength, count, _WAVES, 2)
    angles, shears, aspects = _normal(rng, strength, 3, count)
    return points @ _linear_maps(angles * _ROTATION, shears * _SHEAR, np.exp(aspects * _LOG_ASPECT))


def _overlaid(first: Paths, second: Paths) -> Paths:
    """Both shapes in as many points as one has."""
    length = first[1].shape[1]
    points, pen_down = (np.concatenate(pair, axis=1) for pair in zip(first, second, strict=True))
    pen_down[:, length] = False
    return points[:, ::2], (pen_down & np.roll(pen_down, 1, axis=1))[:, ::2]


def _warped(images: np.ndarray, rng: Generator, strength: float) -> np.ndarray:
    """Bilinear sampling on a distorted grid; the edge pixels extend outward."""
    count, rows, columns, channels = images.shape
    last = np.array([columns - 1, rows - 1], np.float32)
    reach = last.max() / 2
    grid = (np.indices((rows, columns), np.float32)[::-1].reshape(2, -1).T - last / 2) / reach
    moved = _distorted(np.broadcast_to(grid, (count, *grid.shape)), rng, strength)
    moved *= np.exp(_normal(rng, 0.1 * strength, count, 1, 1))
    moved += _normal(rng, 0.1 * strength, count, 1, 2)
    x, y = ((moved[..., n] * reach + last[n] / 2).clip(0, last[n] - 1e-3) for n in (0, 1))
    corner = (np.arange(count)[:, None] * rows + y.astype(np.intp)) * columns + x.astype(np.intp)
    pixels = images.reshape(-1, channels)
    right, down = (x - np.floor(x))[..., None], (y - np.floor(y))[..., None]
    upper, lower = (
        pixels.take(start, axis=0) * (1 - right) + pixels.take(start + 1, axis=0) * right
        for start in (corner, corner + columns)
    )
    return (upper + (lower - upper) * down).reshape(images.shape)
