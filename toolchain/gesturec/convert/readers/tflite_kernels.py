"""Where TFLite's int8 reference kernels round in ways of their own, layers with the same bits."""

from dataclasses import replace
from typing import Any

import numpy as np

from gesturec.convert.graph.declared import copied, declare
from gesturec.convert.graph.nodes import Node, Tensor
from gesturec.convert.rounding import mean_rescale
from gesturec.model import Multiplier, Quantization, Weighted
from gesturec.model.arithmetic import INT32_MAX, round_half_away

INT8_VALUES = np.arange(-128, 128)


def fully_connected(tensor: Tensor) -> Tensor:
    """The kernel multiplies in double precision and rounds once.

    A 31-bit mantissa can put a step between two outputs one sum away from there, so each is
    moved, by a few units, to where all its steps agree.
    """
    node, layer = tensor.node, tensor.node.integer
    source = node.sources[0].form
    if not (isinstance(layer, Weighted) and isinstance(layer.rescale, Multiplier) and source):
        return tensor
    assert node.form and node.weight_scales is not None
    nearest = replace(layer.rescale, rounding="once")
    if node.rerounded:
        return tensor.on(with_integer(node, rescale=nearest))
    factors = source.scale * node.weight_scales[: len(nearest.mantissas)] / node.form.scale
    levels = INT8_VALUES[1:, None] - node.form.zero_point
    reach = layer.largest_sum(source).max()
    steps = np.floor((levels - 0.5) / factors)
    sums = np.concatenate([steps, steps + 1]).clip(-reach, reach)
    wanted = round_half_away(sums * factors)
    mantissas, settled = nearest.mantissas.copy(), np.zeros(len(factors), bool)
    for nudge in (0, 1, -1):
        moved = (nearest.mantissas.astype(np.int64) + nudge).clip(0, INT32_MAX).astype(np.int32)
        agrees = (replace(nearest, mantissas=moved).apply(sums) == wanted).all(axis=0)
        mantissas[agrees & ~settled] = moved[agrees & ~settled]
        settled |= agrees
    rescale = replace(nearest, mantissas=mantissas)
    return tensor.on(with_integer(node, not settled.all(), rescale=rescale))


def mean(pooled: Tensor, form: Quantization) -> Tensor:
    """The kernel sums, then rounds straight to `form`, even where that is the input's own."""
    source = pooled.node.form
    if source is None:
        return declare(pooled, form)
    tensor = declare(pooled.on(replace(pooled.node, form=None)), form)
    count = tensor.node.sources[0].size // tensor.node.size
    rescale = mean_rescale(source, form, count)
    return tensor.on(with_integer(tensor.node, rescale=rescale))


def rescaled(tensor: Tensor, form: Quantization | None) -> Tensor:
    """The change of scale in a lone ReLU, whose factor is a single-precision quotient."""
    source = tensor.node.form
    if not (source and form) or source == form:
        return tensor
    factor = np.float32(source.scale) / np.float32(form.scale)
    return tensor.on(with_integer(copied(tensor.node, form), rescale=Multiplier.of(factor)))


def with_integer(node: Node, rerounded: bool = False, **changes: Any) -> Node:
    assert node.integer
    integer = replace(node.integer, **changes)
    return node.amended(integer=integer, rerounded=node.rerounded or rerounded)
