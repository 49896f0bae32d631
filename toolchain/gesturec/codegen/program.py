"""What code generation hands on: C sources, how they use the work buffer, and what they cost."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gesturec.model import Shape


@dataclass(frozen=True)
class Step:
    """One C function, which runs the layers numbered `layers`. A `wide` result has 16 bits."""

    layers: tuple[int, ...]
    symbol: str
    method: str
    shape: Shape
    offset: int
    wide: bool = False

    @property
    def tensor(self) -> int:
        """The number of its result in `Network.trace`."""
        return self.layers[-1] + 1

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def decode(self, work: bytes) -> np.ndarray:
        """Its result, from a word-aligned work buffer that `encode_steps` left just after it."""
        if not self.wide:
            return np.frombuffer(work, np.int8, self.size, self.offset).reshape(self.shape)
        fours = np.frombuffer(work, "<i2", self.size, self.offset).reshape(-1, 2, 2)
        return fours.swapaxes(1, 2).astype(np.int8).reshape(self.shape)


@dataclass(frozen=True)
class Library:
    """Outside code that a back end calls. `headers` are as written after `#include`."""

    headers: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()
    include_dirs: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()


@dataclass(frozen=True)
class Cost:
    """Figures for the worst-case input, named as those of `profile` are."""

    cycles: int
    cycles_with_flash: int
    latency_ms: float
    flash_bytes: int
    ram_bytes: int
    weight_bytes: int
    macs: int


@dataclass(frozen=True, eq=False)
class Program:
    """`files` maps a file name to its text. Every public C name starts with `name`.

    No input takes longer than the slowest of `worst_inputs`, but for single branches on values.
    """

    name: str
    files: dict[str, str]
    work_bytes: int
    steps: tuple[Step, ...]
    estimate: Cost
    worst_inputs: np.ndarray
    library_sources: tuple[Path, ...] = ()
    include_dirs: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()
