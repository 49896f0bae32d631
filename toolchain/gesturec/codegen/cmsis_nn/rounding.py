"""Parameters that make CMSIS-NN's one way of rounding give each of the model's three.

The library computes `twice(sum, multiplier, shift) + output offset`, where `twice` is
`Multiplier.apply` with `rounding="twice"`. No form here adds an instruction to it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gesturec.model import Multiplier, Quantization, Shift, Weighted
from gesturec.model.arithmetic import INT32_MAX

_MOST_LIFT = 2**15


class Factor(NamedTuple):
    """With `bias` added to the layer's bias, and `offset` to its output zero point."""

    multiplier: int
    shift: int
    bias: int = 0
    offset: int = 0


def factors(layer: Weighted, source: Quantization) -> list[Factor] | None:
    """One factor, or one for each channel; None if the library cannot give the model's bits."""
    rescale = layer.rescale
    if isinstance(rescale, Shift):
        # The library's first rounding is a Shift's. INT32_MAX leaves unsaturated sums as they are.
        bits = rescale.bits
        return [Factor(1 << (31 - bits), 0) if bits > 0 else Factor(INT32_MAX, -bits)]
    assert rescale and layer.output
    pairs = list(zip(rescale.mantissas.tolist(), rescale.exponents.tolist(), strict=True))
    if rescale.rounding == "twice":
        return [Factor(*pair) for pair in pairs]
    low, high = layer.clamp(layer.output)
    levels = range(low - layer.output.zero_point, high - layer.output.zero_point + 1)
    largest = int(layer.largest_sum(source).max())
    found = [factor for pair in pairs if (factor := _rounding_once(*pair, levels, largest))]
    return found if len(found) == len(pairs) else None


def _rounding_once(mantissa: int, exponent: int, levels: range, largest: int) -> Factor | None:
    """Both roundings are rising staircases of the sum, so they agree everywhere if they agree at
    the two ends of its range and on both sides of each step between the output's `levels`."""
    if mantissa == 0:
        return Factor(0, 0)
    run = 2 ** (31 - exponent) / mantissa
    steps = (np.arange(levels.start + 1, levels.stop) - 0.5) * run
    near = (np.floor(steps)[:, None] + np.arange(-1, 3)).ravel()
    sums = np.append(near, (-largest, largest)).clip(-largest, largest).astype(np.int64)
    wanted = _multiplier(mantissa, exponent, once=True).apply(sums).clip(levels[0], levels[-1])
    for factor in _candidates(mantissa, exponent, steps[np.abs(steps) <= largest + 1]):
        if (largest + abs(factor.bias)) << max(factor.shift, 0) > INT32_MAX:
            continue
        given = _multiplier(factor.multiplier, factor.shift, once=False).apply(sums + factor.bias)
        if np.array_equal((given + factor.offset).clip(levels[0], levels[-1]), wanted):
            return factor
    return None


def _candidates(mantissa: int, exponent: int, steps: np.ndarray) -> Iterator[Factor]:
    yield Factor(mantissa, exponent)
    # Without a right shift the library rounds once. A hair more sends exact ties away from zero.
    coarse = mantissa >> max(-exponent, 0)
    for multiplier in (coarse, min(coarse + 1, INT32_MAX)):
        yield Factor(multiplier, max(exponent, 0))
    if exponent >= 0 or not len(steps):
        return
    if mantissa == 2**30:
        yield Factor(INT32_MAX, exponent - 1)
    # On positive sums, rounding twice only moves every step down by 2^30 / mantissa. So lift the
    # sums by a whole number of output levels, which the offset takes back, and choose a number
    # whose fraction of a sum moves no step across an integer.
    lifts = np.arange(256, _MOST_LIFT)
    moves = lifts * (2 ** (31 - exponent) / mantissa) - 2**30 / mantissa
    room = np.ceil(steps) - steps
    biases = np.ceil(moves - room.min())
    for index in np.flatnonzero(moves - biases > room.max() - 1)[:4]:
        yield Factor(mantissa, exponent, int(biases[index]), -int(lifts[index]))


def _multiplier(mantissa: int, exponent: int, once: bool) -> Multiplier:
    arrays = np.array([mantissa], np.int32), np.array([exponent], np.int8)
    return Multiplier(*arrays, "once" if once else "twice")
