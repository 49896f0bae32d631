"""Evening out channel ranges between layers, which leaves a float network's outputs as they are."""

from dataclasses import replace

import numpy as np

from gesturec.convert.quantize import calibration_trace, scale_channels, scale_inputs
from gesturec.model import AveragePool, DepthwiseConv, MaxPool, Network, Weighted

_SWEEPS = 2  # the second carries the balance across a depthwise layer
_LEAST_SHARE = 1e-6


def equalize(network: Network, calibration: np.ndarray) -> Network:
    """A channel that is divided in one layer and multiplied in the next commutes with ReLU and
    pooling. Each is scaled so that one step size serves all the channels of a tensor."""
    peaks = [
        np.abs(tensor).max(axis=(0, 1, 2)).astype(np.float64)
        for tensor in calibration_trace(network, calibration)
    ]
    layers = list(network.layers)
    for index in list(range(len(layers))) * _SWEEPS:
        first, following = layers[index], _sole_reader(network, index)
        second = None if following is None else layers[following]
        if following is None or not (isinstance(first, Weighted) and isinstance(second, Weighted)):
            continue
        peak = peaks[second.inputs[0]]
        made = np.abs(first.weights).reshape(first.channels, -1).max(axis=1)
        used = np.abs(
            second.weights if isinstance(second, DepthwiseConv) else _by_input(second, first)
        )
        reach = np.maximum(_share(peak), _share(made))
        divisors = np.sqrt(reach / _share(used.reshape(first.channels, -1).max(axis=1)))
        # Ending just under 1, the values fill a power-of-two scale.
        divisors *= (peak / divisors).max() * 128 / 127 or 1
        layers[index] = scale_channels(first, 1 / divisors)
        layers[following] = scale_inputs(second, divisors)
        peaks[second.inputs[0]] = peak / divisors
    return replace(network, layers=layers)


def _sole_reader(network: Network, index: int) -> int | None:
    """The one layer that reads layer `index`, past any pooling, if scaling commutes up to it."""
    readers = [n for n, layer in enumerate(network.layers) if index + 1 in layer.inputs]
    if len(readers) != 1 or network.layers[index].activation == "relu6":
        return None
    if isinstance(network.layers[readers[0]], MaxPool | AveragePool):
        return _sole_reader(network, readers[0])
    return readers[0]


def _by_input(layer: Weighted, source: Weighted) -> np.ndarray:
    return layer.weights.reshape(-1, source.channels).T


def _share(values: np.ndarray) -> np.ndarray:
    return np.maximum(values / (values.max() or 1), _LEAST_SHARE)
