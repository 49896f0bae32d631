"""Rounding against exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest

from gesturec.model import Multiplier, Quantization, Shift

HALF = Fraction(1, 2)


def ties_up(value):
    return math.floor(value + HALF)


def ties_away(value):
    return ties_up(value) if value >= 0 else -ties_up(-value)


SUMS = np.concatenate(
    [np.arange(-40, 41), np.random.default_rng(0).integers(-(2**21), 2**21, 200)]
).astype(np.int32)


@pytest.mark.parametrize("bits", [-8, -2, 0, 1, 2, 5, 20, 31])
def test_a_shift_rounds_ties_up(bits):
    expected = [ties_up(int(total) / Fraction(2) ** bits) for total in SUMS]
    assert Shift(bits).apply(SUMS).tolist() == expected


@pytest.mark.parametrize("ratio", [4, 1, 0.5, 0.25, 0.75, 0.0123, 1 - 2**-40, 2**-31, 2**-33])
def test_a_multiplier_rounds_once_or_twice(ratio):
    twice, once = Multiplier.of(ratio), Multiplier.of(ratio, "once")
    fraction, exponent = Fraction(int(once.mantissas[0]), 2**31), int(once.exponents[0])
    exact = fraction * Fraction(2) ** exponent
    assert float(exact) == pytest.approx(ratio, rel=2**-30, abs=2**-32)
    assert once.apply(SUMS).tolist() == [ties_away(int(total) * exact) for total in SUMS]

    uppers = [ties_up(int(total) * fraction * 2 ** max(exponent, 0)) for total in SUMS]
    expected = [ties_away(Fraction(upper, 2 ** max(-exponent, 0))) for upper in uppers]
    assert twice.apply(SUMS).tolist() == expected


def test_quantizing_saturates_rather_than_wraps():
    values = Quantization(1 / 128).quantize([1.0, -1.0, -7.0, 1.5 / 128, -1.5 / 128, math.inf])
    assert values.tolist() == [127, -128, -128, 2, -2, 127]
