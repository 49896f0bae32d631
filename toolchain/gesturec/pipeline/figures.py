"""What is said about a network: a few words, and its cost by the paper's formulas."""

import math

import numpy as np

from gesturec.model import Dense, Model, Network, Weighted, Windowed


def describe(network: Network) -> str:
    """Such as `conv 8 3x3, max pool 2x2/2, dense 9`."""
    parts = []
    for layer in network.layers:
        words = [layer.kind.replace("_", " ")]
        if isinstance(layer, Weighted):
            words.append(str(layer.channels))
        if isinstance(layer, Windowed) and not isinstance(layer, Dense):
            stride = max(layer.stride)
            words.append("{}x{}".format(*layer.window) + f"/{stride}" * (stride > 1))
        parts.append(" ".join(words))
    return ", ".join(parts)


def paper_formulas(model: Model, clock_hz: int) -> dict[str, float]:
    """Non-zero weights; the largest layer's input, weights and output; FLOPs over frequency."""
    network = model.network
    weights = [
        int(np.count_nonzero(layer.weights) + np.count_nonzero(layer.bias))
        if isinstance(layer, Weighted)
        else 0
        for layer in network.layers
    ]
    sizes = list(map(math.prod, network.shapes))
    return {
        "weight_bytes": sum(weights),
        "ram_bytes": max(map(sum, zip(sizes, weights, sizes[1:], strict=False))),
        "latency_ms": 2 * model.macs * 1000 / clock_hz,
    }
