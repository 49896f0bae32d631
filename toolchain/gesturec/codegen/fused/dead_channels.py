"""Channels whose output never changes, restated with ordinary numbers.

Training leaves such channels with vanishing scales and huge biases, which would put their whole
layer outside the bounds of the fast kernels.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from gesturec.model import Multiplier, Quantization, Weighted

_ORDINARY_EXPONENT, _ORDINARY_BIAS = -20, 2**22
_THIRD = Multiplier.of(1 / 3)

W = TypeVar("W", bound=Weighted)


def with_ordinary_numbers(layer: W, source: Quantization) -> W:
    """A layer with the same outputs for every input."""
    rescale = layer.rescale
    if not isinstance(rescale, Multiplier) or len(rescale.exponents) != layer.channels:
        return layer
    if rescale.exponents.min() >= _ORDINARY_EXPONENT and np.abs(layer.bias).max() < _ORDINARY_BIAS:
        return layer
    assert layer.output
    bias = layer.bias.astype(np.int64)
    reach = layer.largest_sum(source) - np.abs(bias)
    extremes = rescale.apply(np.stack([bias - reach, bias + reach])) + layer.output.zero_point
    least, most = extremes.clip(*layer.clamp(layer.output))
    dead = least == most
    weights = layer.weights.copy()
    weights[dead] = 0
    return replace(
        layer,
        weights=weights,
        bias=np.where(dead, 3 * (least - layer.output.zero_point), bias).astype(np.int32),
        rescale=replace(
            rescale,
            mantissas=np.where(dead, _THIRD.mantissas, rescale.mantissas),
            exponents=np.where(dead, _THIRD.exponents, rescale.exponents),
        ),
    )
