"""The training gestures as a source of variations, and how the teacher perceives them.

The teacher sees more than the chip does: not pixels, but how much ink or edge runs in each
direction in each cell of a coarse grid. That is blind to the order and sense of the strokes, in
which people differ, and lets a small dense network do the work of a large convolutional one.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from gesturec.data import Dataset, augment, draw
from gesturec.model import FoilFrontEnd, FrontEnd, Shape

_POINTS = 64
_GRID = 7
_BLUR = 0.7  # in cells
_GRID_REACH = 1.8  # standard deviations of the ink, from the centre to the outermost cell
_DOT_LENGTH = 0.1


class Material(Protocol):
    """Some gestures, in whatever form they can be varied."""

    def __len__(self) -> int: ...

    def select(self, indices: np.ndarray) -> "Material": ...

    def varied(self, rng: Generator, strength: float) -> "Material": ...

    def strays(self, rng: Generator) -> "Material":
        """As many shapes that are probably no gesture."""

    def inputs(self) -> np.ndarray:
        """What the chip's network sees."""

    def features(self) -> Tensor:
        """What the teacher sees: one flat vector each."""


def material_of(dataset: Dataset, inputs: np.ndarray, front_end: FrontEnd) -> Material:
    """`inputs` are the network's inputs for `dataset`."""
    if dataset.strokes is not None and isinstance(front_end, FoilFrontEnd):
        _, rows, columns, channels = inputs.shape
        return _Paths(*dataset.strokes.resampled(_POINTS), front_end, (rows, columns, channels))
    low, high = float(inputs.min()), float(inputs.max())
    return _Arrays(inputs, low, high, bool(((inputs == low) | (inputs == high)).all()))


@dataclass(frozen=True)
class _Paths:
    points: np.ndarray
    pen_down: np.ndarray
    foil: FoilFrontEnd
    shape: Shape

    def __len__(self) -> int:
        return len(self.points)

    def select(self, indices: np.ndarray) -> "_Paths":
        return self._with(self.points[indices], self.pen_down[indices])

    def varied(self, rng: Generator, strength: float) -> "_Paths":
        return self._with(*augment.vary_strokes(self.points, self.pen_down, rng, strength))

    def strays(self, rng: Generator) -> "_Paths":
        return self._with(*augment.stray_strokes(self.points, self.pen_down, rng))

    def inputs(self) -> np.ndarray:
        return draw(self.points, self.pen_down, self.foil, self.shape)

    def features(self) -> Tensor:
        points = torch.from_numpy(augment.normalized(self.points).transpose(2, 0, 1).copy())
        inked = torch.from_numpy(self.pen_down[:, 1:])
        steps, middles = points.diff(), (points[..., 1:] + points[..., :-1]) / 2
        neighbours = functional.pad(inked, (1, 1))
        dots = ~(neighbours[:, :-2] | neighbours[:, 2:])
        ink = torch.maximum(torch.hypot(*steps), dots * _DOT_LENGTH) * inked
        ink /= ink.sum(dim=1, keepdim=True) + 1e-9

        # The ink's spread is steadier than its box. Narrow gestures are widened half way.
        middles -= (middles * ink).sum(dim=2, keepdim=True)
        spread = ((middles.square() * ink).sum(dim=2, keepdim=True) + 1e-3).sqrt()
        reach = _GRID_REACH * (spread * spread.amax(dim=0)).sqrt()
        (dx, dy), (x, y) = steps / reach, middles / reach

        # Doubling the angle makes a stroke and its reverse alike.
        doubled = torch.stack([dx * dx - dy * dy, 2 * dx * dy], dim=1)
        doubled *= (ink / (dx * dx + dy * dy + 1e-12))[:, None]
        directions = torch.cat([doubled, -doubled], dim=1).relu()
        cells = (directions[:, :, None] * _nearness(y)[:, None]).flatten(1, 2) @ _nearness(x).mT
        return _evened(cells)

    def _with(self, points: np.ndarray, pen_down: np.ndarray) -> "_Paths":
        return _Paths(points, pen_down, self.foil, self.shape)


@dataclass(frozen=True)
class _Arrays:
    values: np.ndarray
    low: float
    high: float
    two_level: bool

    def __len__(self) -> int:
        return len(self.values)

    def select(self, indices: np.ndarray) -> "_Arrays":
        return _Arrays(self.values[indices], self.low, self.high, self.two_level)

    def varied(self, rng: Generator, strength: float) -> "_Arrays":
        return self._with(augment.vary_arrays(self.values, rng, strength))

    def strays(self, rng: Generator) -> "_Arrays":
        return self._with(augment.stray_arrays(self.values, rng))

    def inputs(self) -> np.ndarray:
        return self.values

    def features(self) -> Tensor:
        values = (torch.from_numpy(self.values) - self.low) / (self.high - self.low or 1)
        if not augment.is_image(self.values.shape[1:]):
            return values.flatten(1)
        planes = values.permute(0, 3, 1, 2)
        dy, dx = torch.gradient(planes.mean(dim=1), dim=(1, 2))
        length = torch.hypot(dx, dy)[:, None] + 1e-9
        edges = torch.stack([dx, dy, (dx + dy) * 0.5**0.5, (dx - dy) * 0.5**0.5], dim=1)
        edges = (torch.cat([edges, -edges], dim=1).relu() / length).square().square() * length
        down, across = (_nearness(torch.linspace(-1, 1, side)) for side in planes.shape[2:])
        return torch.cat([_evened(down @ maps @ across.T) for maps in (edges, planes)], dim=1)

    def _with(self, values: np.ndarray) -> "_Arrays":
        if self.two_level:
            # Below the middle, so that a thin line survives being moved by half a pixel.
            inked = values > self.low + 0.4 * (self.high - self.low)
            values = np.where(inked, self.high, self.low).astype(np.float32)
        return _Arrays(values.clip(self.low, self.high), self.low, self.high, self.two_level)


def _nearness(places: Tensor) -> Tensor:
    """How much of each place, from -1 to 1 along the last axis, falls to each cell."""
    cells = torch.linspace(-1, 1, _GRID)[:, None]
    distances = (places[..., None, :] - cells).mul_((_GRID - 1) / 2 / _BLUR)
    return distances.square_().clamp_(max=30).mul_(-0.5).exp_()  # clamped: denormals are slow


def _evened(cells: Tensor) -> Tensor:
    """The root lets faint features count; length 1 makes the amount of ink irrelevant."""
    return functional.normalize(cells.flatten(1).clamp(min=0).sqrt())
