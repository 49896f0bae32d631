"""What every trial of a run learns from: made once, and plain data, so that it can be shipped."""

import math
from dataclasses import dataclass

import numpy as np

from gesturec.convert.scales import Scheme
from gesturec.learn.spaces import Recipe
from gesturec.model import FoilFrontEnd, FrontEnd, Quantization, Shape

CERTAIN = 255


@dataclass(frozen=True, eq=False)
class Examples:
    """`inputs` are as `Inputs.pack` makes them. `chances` are the teacher's, out of `CERTAIN`, one
    for each cluster; what they leave over is the chance that the shape is no gesture. `held_out`
    marks the gestures that trials are scored on, and whatever was made from them.
    """

    inputs: np.ndarray
    chances: np.ndarray
    held_out: np.ndarray

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Examples":
        return Examples(self.inputs[chosen], self.chances[chosen], self.held_out[chosen])

    @classmethod
    def joined(cls, *parts: "Examples") -> "Examples":
        fields = zip(*((part.inputs, part.chances, part.held_out) for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def for_training(self) -> "Examples":
        return self[~self.held_out]

    def for_scoring(self) -> "Examples":
        """The held-out examples, or all where the gestures were too few to hold any out."""
        return self[self.held_out] if self.held_out.any() else self


@dataclass(frozen=True)
class Inputs:
    """The network's input: its int8 form, and the range of its real values."""

    front_end: FrontEnd
    shape: Shape
    form: Quantization
    low: float
    high: float

    @property
    def binary(self) -> bool:
        return isinstance(self.front_end, FoilFrontEnd)

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high) or 1.0

    def pack(self, real: np.ndarray) -> np.ndarray:
        flat = real.reshape(len(real), math.prod(self.shape))
        return np.packbits(flat != 0, axis=1) if self.binary else self.form.quantize(flat)

    def integers(self, packed: np.ndarray) -> np.ndarray:
        if self.binary:
            packed = np.unpackbits(packed, axis=1, count=math.prod(self.shape)).view(np.int8)
        return packed.reshape(-1, *self.shape)

    def real(self, packed: np.ndarray) -> np.ndarray:
        return self.form.dequantize(self.integers(packed))


@dataclass(frozen=True, eq=False)
class Lesson:
    """`gestures` are the user's own. `near` are slight variations of them, which stand for other
    people's. `views` are strong variations mixed with stray shapes, which students train on.

    `stability` tells, from 0 to 1, how well the teacher's networks agree on each cluster. The
    paper's recipe has no teacher, so it has only `gestures`.
    """

    recipe: Recipe
    quantization: Scheme
    inputs: Inputs
    clusters: int
    stability: tuple[float, ...]
    gestures: Examples
    near: Examples
    views: Examples
