"""Changing the size of a trained encoder: pruning its channels, or copying it into another."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from gesturec.learn.modules import weighted_layers, with_layers
from gesturec.model import Dense, Network, Weighted


def pruned(network: Network, like: Network) -> Network:
    """Narrow each layer to its width in `like`, dropping the channels of least L1 norm.

    A channel's norm is that of the weights which make it, times that of the weights which read it,
    so it does not depend on how the two layers share their scale.
    """
    layers, widths = weighted_layers(network), weighted_layers(like)
    for first, second in pairwise(list(layers)):
        maker, reader = layers[first], layers[second]
        reading = reader.weights.reshape(reader.channels, -1, maker.channels)
        norms = np.abs(maker.weights).reshape(maker.channels, -1).sum(axis=1)
        norms *= np.abs(reading).sum(axis=(0, 1))
        kept = np.sort(np.argsort(-norms, kind="stable")[: widths[first].channels])
        layers[first] = replace(maker, weights=maker.weights[kept], bias=maker.bias[kept])
        shape = (reader.channels, *widths[second].weights.shape[1:])
        layers[second] = replace(reader, weights=reading[:, :, kept].reshape(shape))
    return with_layers(network, layers)


def inherited(child: Network, parent: Network) -> Network:
    """`child` with the parent's weights where channels overlap, up to the first unlike layer."""
    copies = {}
    pairs = zip(weighted_layers(child).items(), weighted_layers(parent).items(), strict=False)
    for (number, layer), (old_number, old) in pairs:
        weights = _by_position(layer, child.shapes[number]).copy()
        known = _by_position(old, parent.shapes[old_number])
        same_kind = (layer.kind, layer.activation) == (old.kind, old.activation)
        if not same_kind or weights.shape[1:3] != known.shape[1:3]:
            break
        outputs, _, _, inputs = np.minimum(weights.shape, known.shape)
        weights[:outputs] = 0
        weights[:outputs, :, :, :inputs] = known[:outputs, :, :, :inputs]
        bias = np.concatenate([old.bias[:outputs], layer.bias[outputs:]])
        copies[number] = replace(layer, weights=weights.reshape(layer.weights.shape), bias=bias)
    return with_layers(child, copies)


def _by_position(layer: Weighted, shape: tuple[int, ...]) -> np.ndarray:
    """Weights as output, row, column, input channel."""
    return layer.weights.reshape(-1, *shape) if isinstance(layer, Dense) else layer.weights
