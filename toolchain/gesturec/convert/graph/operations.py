"""Dense layers, arithmetic and activations, folded into their neighbours where that is exact."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gesturec.convert.graph.declared import copied
from gesturec.convert.graph.layout import arranged, as_stored, per_channel
from gesturec.convert.graph.nodes import LOWEST, PADDING, Constant, Node, Tensor, Value, check_size
from gesturec.convert.quantize import scale_channels, scale_inputs
from gesturec.errors import InputError
from gesturec.model import Activation, Add, Conv, Dense, DepthwiseConv, Reshape, Transpose, Weighted
from gesturec.model.checks import require
from gesturec.model.operators import REAL_RANGE


def weighted(node: Node, layer: Conv | DepthwiseConv | Dense, scales: np.ndarray | None) -> Node:
    """Append a layer that absorbs what it can: a gain and offset, and if dense, a reordering."""
    node.check_usable()
    layer.output_shape(node.shape)
    if affine := node.affine:
        gain, offset = affine
        if isinstance(layer, Dense) or not (any(layer.padding) and offset.any()):
            return weighted(node.sources[0], scale_inputs(layer, gain, offset), None)
    if isinstance(layer, Dense) and isinstance(node.layer, Reshape | Transpose):
        source = node.sources[0]
        order = node.layer.run_float(np.arange(source.size).reshape(1, *source.shape)).ravel()
        return weighted(source, replace(layer, weights=layer.weights[:, order.argsort()]), scales)
    return node.then(layer, weight_scales=scales)


def dense(tensor: Tensor, weights: Constant, bias: np.ndarray | None = None) -> Tensor:
    """Apply `weights` (output, input) along the last axis."""
    require(weights.shape[1:] == tensor.shape[-1:], "its weights do not fit its input")
    check_padded_with_zeros(tensor)
    outputs, inputs = weights.shape
    bias = np.zeros(outputs) if bias is None else bias
    layer: Conv | Dense
    node = tensor.node
    if tensor.index.size == inputs:
        # The weights take over any reordering, so a flatten costs nothing in either order.
        check_size((outputs, node.size))
        stored = np.zeros((node.size + 1, outputs))
        np.add.at(stored, tensor.index.ravel(), weights.values.T)
        layer = Dense(weights=stored[:PADDING].T, bias=bias)
    else:
        node = arranged(node, tensor.index.reshape(-1, *tensor.shape[-2:]))
        layer = Conv(weights=weights.values[:, None, None], bias=bias)
    return Tensor.of(weighted(node, layer, weights.channel_scales()), (*tensor.shape[:-1], outputs))


def add(first: Value, second: Value) -> Tensor:
    if isinstance(first, Constant) or (first.node.layer is None and isinstance(second, Tensor)):
        first, second = second, first
    assert isinstance(first, Tensor)
    if isinstance(second, Constant):
        tensor, offsets = per_channel(first, second.values)
        return _affine(tensor, np.ones(len(offsets)), offsets)
    require(first.shape == second.shape, f"it adds shapes {first.shape} and {second.shape}")
    other = arranged(second.node, as_stored(first, second.index))
    return first.on(first.node.then(Add(), other))


def subtract(first: Value, second: Value) -> Tensor:
    if isinstance(second, Constant):
        return add(first, Constant(-second.values.astype(np.float64)))
    return add(first, multiply(second, Constant(np.array(-1.0))))


def multiply(first: Value, second: Value) -> Tensor:
    if isinstance(first, Constant):
        first, second = second, first
    if not (isinstance(first, Tensor) and isinstance(second, Constant)):
        raise InputError("it multiplies two computed tensors; only a constant factor is supported")
    tensor, gains = per_channel(first, second.values)
    return _affine(tensor, gains, np.zeros(len(gains)))


def divide(first: Value, second: Value) -> Tensor:
    if not isinstance(second, Constant):
        raise InputError("it divides by a computed tensor; only a constant divisor is supported")
    return multiply(first, Constant(1 / second.values.astype(np.float64)))


def batch_norm(
    tensor: Tensor,
    axes: Sequence[int],
    mean: np.ndarray,
    variance: np.ndarray,
    gain: np.ndarray | float,
    offset: np.ndarray | float,
    epsilon: float,
) -> Tensor:
    """The statistics run along `axes`."""
    shape = [1] * len(tensor.shape)
    for axis in axes:
        shape[axis] = tensor.shape[axis]
    factor = gain / np.sqrt(variance.astype(np.float64) + epsilon)
    scaled = multiply(tensor, Constant(factor.reshape(shape)))
    return add(scaled, Constant((offset - mean * factor).reshape(shape)))


def activate(tensor: Tensor, activation: Activation) -> Tensor:
    return tensor if activation == "none" else tensor.on(_activated(tensor.node, activation))


def clip(tensor: Tensor, low: float = -math.inf, high: float = math.inf) -> Tensor:
    if tensor.node.layer and tensor.node.layer.activation != "none":
        low = max(low, 0)
    for activation, bounds in REAL_RANGE.items():
        if (low, math.inf if high > 1e38 else high) == bounds:
            return activate(tensor, activation)
    raise InputError(f"it clips to {low:g}..{high:g}; only ReLU and ReLU6 are supported")


def softmax(tensor: Tensor, axes: Sequence[int] = (-1,)) -> Tensor:
    """A final softmax keeps the order of its inputs, so the chip leaves it out."""
    require(
        math.prod(tensor.shape[axis] for axis in axes) == tensor.index.size,
        "only a softmax over all the outputs is supported",
    )
    return tensor.on(replace(tensor.node, before_softmax=True))


def reshape(tensor: Tensor, shape: Sequence[int], batch: int) -> Tensor:
    """Reshape as a model that was saved with a fixed `batch` means it, for a batch of one."""
    sizes = [int(size) for size in shape]
    if sizes and sizes[0] > 0 and sizes[0] % batch == 0:
        sizes[0] //= batch
    return tensor.map(lambda index: index.reshape(sizes))


def pad(tensor: Tensor, widths: np.ndarray, fill: float = 0) -> Tensor:
    """`widths` has a row for each axis: before and after."""
    form = tensor.node.form
    lowest = form.scale * (-127.5 - form.zero_point) if form else -1e38
    require(fill == 0 or fill < lowest, f"it pads with {fill:g}; only zeros are supported")
    require((widths >= 0).all(), "negative padding is not supported")
    check_size(tuple(widths.sum(axis=1) + tensor.shape))
    return tensor.map(
        lambda index: np.pad(index, widths, constant_values=LOWEST if fill else PADDING)
    )


def check_padded_with_zeros(tensor: Tensor) -> None:
    require(tensor.index.min() > LOWEST, "its input is padded with a value other than 0")


def _affine(tensor: Tensor, gains: np.ndarray, offsets: np.ndarray) -> Tensor:
    node = tensor.node
    if not node.is_open:
        return tensor.on(node.then_affine(gains, offsets))
    assert isinstance(node.layer, Weighted)
    scales = None if node.weight_scales is None else node.weight_scales * np.abs(gains)
    layer = scale_channels(node.layer, gains, offsets)
    return tensor.on(node.amended(layer=layer, weight_scales=scales))


def _activated(node: Node, activation: Activation) -> Node:
    node.check_usable()
    if isinstance(node.layer, Reshape | Transpose):
        return _activated(node.sources[0], activation).then(node.layer)
    if node.layer is None:
        node = copied(node, node.form)
    assert node.layer
    if node.layer.activation == "relu6":
        return node
    integer = node.integer and replace(node.integer, activation=activation)
    return node.amended(layer=replace(node.layer, activation=activation), integer=integer)
