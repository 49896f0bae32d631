"""Gestures as paths of points."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gesturec.data.raster import draw_ragged
from gesturec.model import FoilFrontEnd, Shape


@dataclass(frozen=True, eq=False)
class Strokes:
    """Paths laid end to end: gesture g is `points[starts[g]:starts[g + 1]]`, never empty.

    `points` is float64 [P, 2]: x, then y pointing down. `pen_down` [P] is true where a point is
    joined to the one before, so false on the first point of every stroke.
    """

    points: np.ndarray
    pen_down: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, gestures: Iterable[Sequence[np.ndarray]]) -> "Strokes":
        """From a list of gestures, each a list of strokes, each an array of x, y rows."""
        gestures = list(gestures)
        strokes = [stroke for gesture in gestures for stroke in gesture]
        points = np.concatenate([np.empty((0, 2)), *strokes])
        stroke_starts = offsets([len(stroke) for stroke in strokes])
        pen_down = np.ones(len(points), bool)
        pen_down[stroke_starts[:-1]] = False
        return cls(points, pen_down, stroke_starts[offsets([len(each) for each in gestures])])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def gesture(self, index: int) -> list[np.ndarray]:
        """The strokes of one gesture."""
        part = slice(self.starts[index], self.starts[index + 1])
        return np.split(self.points[part], np.flatnonzero(~self.pen_down[part])[1:])

    def select(self, indices: np.ndarray) -> "Strokes":
        sizes = np.diff(self.starts)[indices]
        kept = ranges(self.starts[:-1][indices], sizes)
        return Strokes(self.points[kept], self.pen_down[kept], offsets(sizes))

    def images(self, foil: FoilFrontEnd, shape: Shape | None = None) -> np.ndarray:
        """uint8 [N, *shape] of 0 and 1."""
        return draw_ragged(self.points, self.pen_down, self.starts, foil, shape)

    def normalized(self) -> "Strokes":
        """Each gesture centred on the origin, with the longer side of its box 1 long."""
        lows = np.minimum.reduceat(self.points, self.starts[:-1])
        extents = np.maximum.reduceat(self.points, self.starts[:-1]) - lows
        sides = extents.max(axis=1, keepdims=True)
        sizes = np.diff(self.starts)
        points = self.points - np.repeat(lows + extents / 2, sizes, axis=0)
        points /= np.repeat(np.where(sides > 0, sides, 1), sizes, axis=0)
        return Strokes(points, self.pen_down, self.starts)

    def resampled(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Normalized `points` float32 [N, count, 2], evenly spaced along the ink, and `pen_down`
        [N, count]. Every stroke keeps both its ends; those past `count // 2` are joined up."""
        if not len(self):
            return np.empty((0, count, 2), np.float32), np.empty((0, count), bool)
        points = self.normalized().points
        firsts = np.flatnonzero(~self.pen_down)
        owners = np.searchsorted(self.starts, firsts, side="right") - 1
        kept = np.arange(len(firsts)) - np.searchsorted(owners, owners) < count // 2
        firsts, owners = firsts[kept], owners[kept]

        # The small extra step keeps the distance rising through repeated points.
        steps = np.hypot(*np.diff(points, axis=0, prepend=points[:1]).T) + 1e-7
        travelled = np.cumsum(steps)
        begins, ends = travelled[firsts], travelled[np.append(firsts[1:], len(points)) - 1]
        sizes = 2 + _shares(ends - begins + 1e-7, owners, count - 2 * np.bincount(owners))

        places = ranges(np.zeros_like(sizes), sizes)
        spacings = (ends - begins) / (sizes - 1)
        wanted = np.repeat(begins, sizes) + places * np.repeat(spacings, sizes)
        even = np.stack([np.interp(wanted, travelled, axis) for axis in points.T], axis=1)
        return even.astype(np.float32).reshape(-1, count, 2), (places > 0).reshape(-1, count)


def offsets(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of several runs begins when they are laid end to end, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def ranges(firsts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """`arange(first, first + size)` for each pair, laid end to end."""
    starts = offsets(sizes)
    return np.repeat(firsts - starts[:-1], sizes) + np.arange(starts[-1])


def _shares(weights: np.ndarray, owners: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Whole numbers in proportion to `weights` that add up to each owner's total."""
    exact = weights / np.bincount(owners, weights)[owners] * totals[owners]
    return np.diff(np.rint(np.cumsum(exact)).astype(np.int64), prepend=0)
