"""Integer layers under the scales that a quantized file declares."""

import math
from dataclasses import replace

import numpy as np

from gesturec.convert.graph.nodes import Node, Tensor
from gesturec.convert.quantize import rounded_layer, summing
from gesturec.convert.scales import by_channel
from gesturec.model import Add, AveragePool, Multiplier, Quantization, Weighted
from gesturec.model.checks import require
from gesturec.model.operators import AnyLayer


def stored_form(scale: np.ndarray, zero_point: np.ndarray, dtype: np.dtype) -> Quantization:
    """The int8 form of a computed tensor; uint8 values are the same, less 128."""
    require(
        dtype in (np.int8, np.uint8) and scale.size == 1,
        f"it computes in {dtype} with {scale.size} scale(s): quantize activations to 8 bits with "
        "one scale each, or import the float model",
    )
    return Quantization(scale.item(), zero_point.item() - (128 if dtype == np.uint8 else 0))


def declare(tensor: Tensor, form: Quantization) -> Tensor:
    """The tensor, rounded to `form`."""
    node = tensor.node
    if node.before_softmax:
        return tensor
    return tensor.on(node.once(form, lambda: _declared(node, form)))


def copied(node: Node, form: Quantization | None) -> Node:
    """A layer that copies a tensor, rounding it to `form` if there is one."""
    copy = replace(node.then_affine(1.0), weight_scales=np.ones(1))
    return requantized(copy, form) if form else copy


def requantized(node: Node, form: Quantization) -> Node:
    """Give an integer form to a node whose layer has a scale of its own: weights, or a sum."""
    integer: AnyLayer | None = None
    layer, rerounded = node.layer, False
    sources = [source.form for source in node.sources if source.form]
    assert isinstance(layer, Weighted | Add)
    if isinstance(layer, Add) and len(sources) == 2:
        integer = replace(
            layer, output=form, rescales=Add.rescales_for(sources[0], sources[1], form)
        )
    elif isinstance(layer, Weighted) and sources:
        scales, rerounded = _weight_scales(layer, node.weight_scales, sources[0], form)
        rescale = Multiplier.of(sources[0].scale * scales / form.scale)
        integer = rounded_layer(replace(layer, rescale=rescale, output=form), sources[0], scales)
    if form.zero_point == -128 and layer.activation == "none":
        # Quantizers drop an activation that the range implies; the float layer needs it back.
        ends_at_six = math.isclose(255 * form.scale, 6, rel_tol=1e-4)
        layer = replace(layer, activation="relu6" if ends_at_six else "relu")
    return replace(node, layer=layer, integer=integer, form=form, rerounded=rerounded)


def _declared(node: Node, form: Quantization) -> Node:
    layer = node.layer
    if node.form == form:
        return node
    if isinstance(layer, AveragePool) and not any(layer.padding):
        # Rounding once, straight to the new scale, keeps the fractions of the mean.
        scales = np.array([1 / math.prod(layer.size)])
        mean = node.sources[0].then(summing(layer, node.shape[2]), weight_scales=scales)
        return requantized(mean, form)
    if node.form or isinstance(layer, AveragePool):
        return copied(node, form)
    if layer is None:
        return replace(node, form=form)
    if isinstance(layer, Weighted | Add):
        return requantized(node, form)
    # The rest only select values, so the layer before them can do the rounding.
    return node.sources[0].once(form, lambda: _declared(node.sources[0], form)).then(layer)


def _weight_scales(
    layer: Weighted, stated: np.ndarray | None, source: Quantization, output: Quantization
) -> tuple[np.ndarray, bool]:
    """The file's scales if int8 holds the weights under them; else new ones, and True."""
    if stated is not None and (stated > 0).all():
        steps = layer.weights / by_channel(stated, layer.weights)
        if steps.min() > -128.5 and steps.max() < 127.5:
            return (stated[:1] if (stated == stated[0]).all() else stated), False
    peaks = np.abs(layer.weights.reshape(layer.channels, -1)).max(axis=1)
    scales = np.maximum(peaks / 127, 2**-16 * output.scale / source.scale)
    return scales, layer.weights[0].size > 1
