"""What an int8 value stands for, and how a 32-bit sum becomes one."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gesturec.model.checks import require

INT32_MAX = 2**31 - 1


def round_half_away(values: ArrayLike) -> np.ndarray:
    return np.trunc(values + np.copysign(0.5, values))


@dataclass(frozen=True)
class Quantization:
    """An int8 value `q` stands for `scale * (q - zero_point)`."""

    scale: float = 1.0
    zero_point: int = 0

    def __post_init__(self) -> None:
        require(0 < self.scale < math.inf, f"scale {self.scale} is not a positive number")
        require(-128 <= self.zero_point <= 127, f"zero point {self.zero_point} is not int8")

    def quantize(self, real: ArrayLike) -> np.ndarray:
        steps = round_half_away(np.asarray(real, np.float32) / np.float32(self.scale))
        return np.clip(steps + self.zero_point, -128, 127).astype(np.int8)

    def dequantize(self, values: np.ndarray) -> np.ndarray:
        return (values.astype(np.float32) - self.zero_point) * np.float32(self.scale)


@dataclass(frozen=True)
class Shift:
    """Divide by `2**bits`, rounding ties up. Negative `bits` multiply."""

    bits: int

    def __post_init__(self) -> None:
        require(-8 <= self.bits <= 31, f"a shift of {self.bits} bits is outside -8 to 31")

    def apply(self, sums: np.ndarray) -> np.ndarray:
        if self.bits <= 0:
            return sums << -self.bits
        return (sums + (1 << (self.bits - 1))) >> self.bits

    def largest_intermediate(self, largest_sum: np.ndarray) -> np.ndarray:
        if self.bits <= 0:
            return largest_sum << -self.bits
        return largest_sum + (1 << (self.bits - 1))


@dataclass(frozen=True, eq=False)
class Multiplier:
    """Multiply by `mantissas * 2**(exponents - 31)`: one factor, or one for each channel.

    With `rounding="twice"` the upper half of the product is rounded with ties up, and its right
    shift with ties away from zero, as in CMSIS-NN. With `"once"` the exact product is rounded with
    ties away from zero.
    """

    mantissas: np.ndarray
    exponents: np.ndarray
    rounding: Literal["twice", "once"] = "twice"

    def __post_init__(self) -> None:
        require(
            self.mantissas.dtype == np.int32
            and self.exponents.dtype == np.int8
            and self.mantissas.shape == self.exponents.shape == (self.mantissas.size,),
            "a multiplier needs as many int32 mantissas as int8 exponents",
        )
        require((self.mantissas >= 0).all(), "a multiplier is negative")
        require(
            ((self.exponents >= -31) & (self.exponents <= 30)).all(),
            "a multiplier is outside 2^-31 to 2^30",
        )

    @classmethod
    def of(cls, ratios: ArrayLike, rounding: Literal["twice", "once"] = "twice") -> "Multiplier":
        """The nearest fixed-point form of real factors, chosen as TFLite chooses it."""
        fractions, exponents = np.frexp(np.atleast_1d(np.asarray(ratios, np.float64)))
        mantissas = round_half_away(fractions * 2**31).astype(np.int64)
        carried = mantissas == 2**31
        mantissas, exponents = mantissas >> carried, np.minimum(exponents + carried, 127)
        vanishing = exponents < -31
        return cls(
            np.where(vanishing, 0, mantissas).astype(np.int32),
            np.where(vanishing, 0, exponents).astype(np.int8),
            rounding,
        )

    def apply(self, sums: np.ndarray) -> np.ndarray:
        exponents = self.exponents.astype(np.int64)
        product = sums.astype(np.int64) * self.mantissas
        if self.rounding == "once":
            return _shift_half_away(product, 31 - exponents)
        upper = ((product << np.maximum(exponents, 0)) + (1 << 30)) >> 31
        return _shift_half_away(upper, np.maximum(-exponents, 0))

    def largest_intermediate(self, largest_sum: np.ndarray) -> np.ndarray:
        return largest_sum << np.maximum(self.exponents, 0).astype(np.int64)


def _shift_half_away(values: np.ndarray, bits: np.ndarray) -> np.ndarray:
    half = (1 << bits) >> 1
    return (values + half - ((values < 0) & (bits > 0))) >> bits


Rescale = Shift | Multiplier
