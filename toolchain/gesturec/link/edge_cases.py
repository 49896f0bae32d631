"""Inputs that recorded gestures seldom are: extremes, impulses at the edges, and repeats."""

import itertools
from collections.abc import Iterator

import numpy as np

from gesturec.model import Network

_MOST_RANDOM = 64
_MOST_BYTES = 16_384  # on the wire, beyond the few inputs that every model gets
_MOST_MACS = 20_000_000
_FEWEST = 4


def edge_inputs(network: Network) -> np.ndarray:
    """int8 inputs, the most telling first. A large model gets fewer, to keep the check short."""
    wire_bytes = network.input_size / (8 if network.binary_input else 1)
    affordable = int(min(_MOST_BYTES / wire_bytes, _MOST_MACS / max(sum(network.layer_macs), 1)))
    cases = list(itertools.islice(_cases(network), max(affordable, _FEWEST)))
    return np.array(cases, np.int8)


def _cases(network: Network) -> Iterator[np.ndarray]:
    shape, rng = network.input_shape, np.random.default_rng(0)
    low, high = (0, 1) if network.binary_input else (-128, 127)
    background = network.quantizations[0].zero_point

    def noise() -> np.ndarray:
        if network.binary_input:
            return rng.random(shape) < rng.uniform(0.05, 0.9)
        return rng.integers(-128, 128, shape) // rng.choice((1, 1, 4, 16))

    # An input again after others shows state that leaks from one call into the next.
    first = noise()
    yield from (first, np.full(shape, high), np.full(shape, low), first, first)
    chequered = np.indices(shape).sum(axis=0) % 2
    yield from (np.where(chequered, low, high), np.where(chequered, high, low))
    yield np.where(rng.random(shape) < 0.5, low, high)
    rows, columns = (sorted({0, size // 2, size - 1}) for size in shape[:2])
    for row, column in itertools.product(rows, columns):
        impulse = np.full(shape, background)
        impulse[row, column] = high if background < high else low
        yield impulse
    for _ in range(_MOST_RANDOM):
        yield noise()
