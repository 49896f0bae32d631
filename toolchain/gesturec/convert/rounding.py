"""How our ways of rounding a sum relate to those of ONNX and TFLite, for import and export."""

from dataclasses import replace

import numpy as np

from gesturec.convert.quantize import W, ratios
from gesturec.model import Multiplier, Quantization, Shift, Weighted


def lead(layer: Weighted) -> np.ndarray:
    """How much earlier than under plain rounding the output steps up, in units of the sum.

    Rounding twice moves every step toward zero. That is a plain offset only where the layer has
    no negative outputs; elsewhere this gives 0.
    """
    rescale, output = layer.rescale, layer.output
    assert output
    if not isinstance(rescale, Multiplier) or rescale.rounding == "once":
        return np.zeros(1)
    is_offset = (rescale.exponents < 0) & (layer.clamp(output)[0] >= output.zero_point)
    return np.where(is_offset, 2**30 / np.maximum(rescale.mantissas, 2**30), 0)


def plainly_rounding(layer: W) -> W:
    """The layer, as near to plain rounding as costs nothing: a shift, or its lead taken off."""
    factors = ratios(layer)
    fraction, exponent = np.frexp(factors[0])
    if len(factors) == 1 and fraction == 0.5 and -30 <= exponent <= 1:
        return replace(layer, rescale=Shift(1 - int(exponent)))
    return replace(layer, bias=layer.bias - np.ceil(lead(layer)).astype(np.int32))


def mean_rescale(source: Quantization, output: Quantization, count: int) -> Multiplier:
    """What TFLite's MEAN applies to a sum: the change of scale, its mantissa divided by `count`."""
    change = Multiplier.of(source.scale / output.scale)
    bits = min(count.bit_length() - 1, 31 + int(change.exponents[0]))
    mantissas = (change.mantissas.astype(np.int64) << bits) // count
    return Multiplier(mantissas.astype(np.int32), change.exponents - bits)
