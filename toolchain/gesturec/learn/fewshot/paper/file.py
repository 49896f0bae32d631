"""What a model of the paper's recipe holds. It is stored as every model is, and needs no torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from gesturec.errors import InputError
from gesturec.files import PathLike, write_file
from gesturec.model import Model, ModelSource, file

BLOCKS = {10: (1, 1, 1, 1), 18: (2, 2, 2, 2), 34: (3, 4, 6, 3)}
MIN_PICTURE_SIZE, MAX_PICTURE_SIZE = 32, 512


@dataclass(frozen=True)
class Design:
    """`film=False` and `metric="l2"` are the paper's ablations."""

    depth: int = 18
    picture_size: int = 224
    film: bool = True
    metric: Literal["l1", "l2"] = "l1"

    def __post_init__(self) -> None:
        if self.depth not in BLOCKS:
            raise InputError(f"there is no ResNet-{self.depth} here: choose 10, 18 or 34")
        if not MIN_PICTURE_SIZE <= self.picture_size <= MAX_PICTURE_SIZE:
            raise InputError(f"--picture-size must be {MIN_PICTURE_SIZE} to {MAX_PICTURE_SIZE}")
        if self.metric not in ("l1", "l2"):
            raise InputError(f"there is no metric {self.metric!r}: choose l1 or l2")


@dataclass(frozen=True, eq=False)
class Task:
    """Enrolled gestures, and the set encoder's summary of their examples."""

    names: tuple[str, ...]
    prototypes: np.ndarray
    summary: np.ndarray


@dataclass(frozen=True, eq=False)
class PaperModel:
    design: Design
    tone_hz: int
    weights: tuple[tuple[str, np.ndarray], ...]
    task: Task | None = None


def save(model: PaperModel, path: PathLike) -> Path:
    return write_file(file.destination(path), file.to_bytes(model))


def load_if_paper(source: ModelSource) -> PaperModel | None:
    """The model, or None if `source` is anything but a file of the paper's recipe."""
    if isinstance(source, Model) or not Path(source).is_file():
        return None
    model = file.read(Path(source), Model | PaperModel)
    return model if isinstance(model, PaperModel) else None
