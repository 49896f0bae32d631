"""TFLite's int8 ADD, SUB and MUL with a constant, such as a batch norm after an activation.

Each channel is a table of 256 results along a line. Nearly always one multiplication a value can
be found that gives the same table; otherwise two layers follow TFLite's own steps.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np

from gesturec.convert.graph import operations
from gesturec.convert.graph.declared import declare, requantized
from gesturec.convert.graph.layout import per_channel, reshaped
from gesturec.convert.graph.nodes import Constant, Node, Tensor, Value
from gesturec.convert.readers.refusals import computed, constant
from gesturec.convert.readers.tflite_kernels import INT8_VALUES, with_integer
from gesturec.errors import InputError
from gesturec.model import Add, DepthwiseConv, Multiplier, Quantization
from gesturec.model.checks import require

Rounding = Literal["twice", "once"]
_ROUNDINGS: tuple[Rounding, ...] = ("twice", "once")


def arithmetic(
    operation: Callable[[Value, Value], Tensor], first: Value, second: Value, form: Quantization
) -> Tensor:
    if isinstance(first, Tensor) and isinstance(second, Tensor):
        require(operation is operations.add, "two int8 tensors can only be added")
        return declare(operation(first, second), form)
    if isinstance(first, Constant):
        require(operation is not operations.subtract, "it subtracts int8 values from a constant")
        first, second = second, first
    require(operation is not operations.divide, "it divides int8 values")
    fixed = constant(second)
    tensor, values = per_channel(computed(first), fixed.values)
    if tensor.node.form is None or fixed.scales is None:
        raise InputError("its operands are not all quantized")
    scale = float(fixed.scales.flat[0])
    steps = np.rint(values / scale).astype(np.int64)
    if operation is operations.multiply:
        return tensor.on(_product(tensor.node, steps, scale, form))
    sign = -1 if operation is operations.subtract else 1
    return tensor.on(_sum(tensor.node, sign * steps, scale, form))


def _product(node: Node, steps: np.ndarray, scale: float, form: Quantization) -> Node:
    assert node.form
    rescale = Multiplier.of(
        np.float32(node.form.scale) * np.float32(scale) / np.float32(form.scale)
    )
    tables = rescale.apply((INT8_VALUES - node.form.zero_point) * steps[:, None])
    zeros = np.zeros(len(steps))
    if fitted := _fitted(node.then_affine(steps * scale), tables, form):
        return fitted
    # The constant spans nine bits, so three copies of each value meet a third of it each.
    column = reshaped(node, (node.size // len(steps), 1, len(steps)))
    copy = DepthwiseConv(weights=np.ones((len(steps), 1, 3)), bias=zeros, padding=(0, 0, 2, 2))
    copies = requantized(column.then(copy, weight_scales=np.ones(1)), node.form)
    thirds = (steps[:, None, None] + np.arange(3)) // 3
    layer = DepthwiseConv(weights=thirds * scale, bias=zeros)
    product = copies.then(layer, weight_scales=np.array([scale]))
    return with_integer(requantized(product, form), rescale=rescale)


def _sum(node: Node, steps: np.ndarray, scale: float, form: Quantization) -> Node:
    assert node.form
    other = Quantization(scale, -128 - min(int(steps.min()), 0))
    mine, theirs, result = Add.rescales_for(node.form, other, form)
    tables = result.apply(
        mine.apply((INT8_VALUES - node.form.zero_point) << Add.HEADROOM_BITS)
        + theirs.apply(steps[:, None] << Add.HEADROOM_BITS)
    )
    if fitted := _fitted(node.then_affine(1.0, steps * scale), tables, form):
        return fitted
    spread = requantized(node.then_affine(0.0, steps * scale), other)
    spread = with_integer(spread, bias=steps.astype(np.int32), rescale=Multiplier.of(1.0))
    return requantized(node.then(Add(), spread), form)


def _fitted(line: Node, tables: np.ndarray, form: Quantization) -> Node | None:
    """The integer form of a gain and offset that gives `tables` (less the zero point), if any."""
    source = line.sources[0].form
    assert source and line.affine
    gains, offsets = line.affine
    bounds = (-128 - form.zero_point, 127 - form.zero_point)
    inputs = INT8_VALUES - source.zero_point
    slopes, intercepts = gains * source.scale / form.scale, offsets / form.scale
    for rounding in _ROUNDINGS:
        fits = []
        for slope, intercept, table in zip(slopes, intercepts, tables.clip(*bounds), strict=True):
            if not (fit := _fit_line(inputs, table, slope, intercept, bounds, rounding)):
                break
            fits.append(fit)
        else:
            weights, bias, factors = map(np.array, zip(*fits, strict=True))
            return with_integer(
                requantized(line, form),
                weights=weights.astype(np.int8)[:, None, None],
                bias=bias.astype(np.int32),
                rescale=Multiplier.of(factors, rounding),
            )
    return None


def _fit_line(
    inputs: np.ndarray,
    table: np.ndarray,
    slope: float,
    intercept: float,
    bounds: tuple[int, int],
    rounding: Rounding,
) -> tuple[int, int, float] | None:
    """A weight, bias and factor that give exactly `table`, near the real line, if there are any."""
    if (table == table[0]).all():
        return 0, int(table[0]), 1.0
    for magnitude in range(127, 0, -1):
        weight, factor = int(np.copysign(magnitude, slope)), abs(slope) / magnitude
        biases = round(intercept / factor) + np.array([0, 1, -1, 2, -2])
        sums = weight * inputs + biases[:, None]
        # Rounding twice moves every step toward zero by half a unit of the first rounding.
        exponent = int(np.frexp(factor)[1])
        lead = 2.0 ** (exponent - 1) if rounding == "twice" and exponent < 0 else 0
        low = np.where(table > bounds[0], table - 0.5 - lead * np.sign(table - 0.5), -np.inf)
        high = np.where(table < bounds[1], table + 0.5 - lead * np.sign(table + 0.5), np.inf)
        ends = np.sort([low / (sums + 1e-9), high / (sums + 1e-9)], axis=0)
        least, greatest = (
            ends[0].max(axis=1).clip(factor / 2),
            ends[1].min(axis=1).clip(0, factor * 2),
        )
        for row in np.flatnonzero(least <= greatest):
            middle = (least[row] + greatest[row]) / 2
            if (Multiplier.of(middle, rounding).apply(sums[row]).clip(*bounds) == table).all():
                return weight, int(biases[row]), middle
    return None
