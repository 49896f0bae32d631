"""A layer in its place: all that a method needs to price it and to write it."""

import math
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from gesturec.board import Board
from gesturec.codegen.fused.windows import Axis
from gesturec.codegen.kernel import flash_stalls, has_dsp
from gesturec.model import Network, Weighted, Windowed


class Waits(NamedTuple):
    """The stall for a byte read in order, and what a jump adds; and one way of the cache."""

    byte: float
    jump: float
    way_bytes: int


@cache
def _waits(board: Board) -> Waits:
    timing = board.flash_timing
    way_bytes = timing.cache_bytes // timing.cache_ways if timing else 0
    return Waits(flash_stalls(board, 1), flash_stalls(board, 0, 1), way_bytes)


class Site:
    def __init__(self, network: Network, index: int, board: Board) -> None:
        self.network, self.index, self.board = network, index, board
        self.layer = layer = network.layers[index]
        self.shape = network.shapes[layer.inputs[0]]
        self.result = network.shapes[index + 1]
        self.source = network.quantizations[layer.inputs[0]]
        self.output = network.quantizations[index + 1]
        self.input_size = math.prod(self.shape)
        self.output_size = math.prod(self.result)
        self.reads_bits = network.binary_input and layer.inputs[0] == 0
        self.dsp = has_dsp(board)
        self.waits = _waits(board)
        # Layer.clamp costs more than the rest of a small layer's estimate.
        self.clamp = (self.output.zero_point if layer.activation == "relu" else -128, 127)
        if layer.activation not in ("none", "relu"):
            self.clamp = layer.clamp(self.output)

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        assert isinstance(self.layer, Windowed)
        return Axis.pair(self.layer, self.shape, self.result)

    def only_feeds_next(self, tensor: int) -> bool:
        layers = self.network.layers
        return [n for n, layer in enumerate(layers) if tensor in layer.inputs] == [tensor]

    def may_be_wide(self, tensor: int) -> bool:
        """Whether a tensor can pass between two steps as the 16-bit values that tiles read."""
        network = self.network
        return (
            0 < tensor < len(network.layers)
            and network.shapes[tensor][2] % 4 == 0
            and network.quantizations[tensor].zero_point == 0
            and isinstance(network.layers[tensor - 1], Windowed)
            and isinstance(network.layers[tensor], Weighted)
            and self.only_feeds_next(tensor)
        )

    def largest_sum(self) -> int:
        """A bound on every sum of a weighted layer: from its shape, if that is small enough."""
        layer = self.layer
        assert isinstance(layer, Weighted)
        gain = layer.weights.size // layer.channels * 128 * (128 + abs(self.source.zero_point))
        from_shape = gain + int(np.abs(layer.bias).max())
        return (
            from_shape if from_shape < 2**23 - 2**16 else int(layer.largest_sum(self.source).max())
        )

    def stalls(self, fetched_bytes: float, jumps: float = 0, uncached_jumps: float = 0) -> float:
        """Without a cache, every taken branch and table read is a jump: `uncached_jumps` in all."""
        byte, jump, way_bytes = self.waits
        return fetched_bytes * byte + jump * (jumps if way_bytes else uncached_jumps)
