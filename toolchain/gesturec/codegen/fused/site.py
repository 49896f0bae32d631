"""A layer in its place: all that a method needs to price it and to write it."""

import math
from functools import cached_property

import numpy as np

from gesturec.board import Board
from gesturec.codegen.kernel import flash_stalls, has_dsp
from gesturec.model import Network, Weighted


class Site:
    def __init__(self, network: Network, index: int, board: Board) -> None:
        self.network, self.index, self.board = network, index, board
        self.layer = network.layers[index]
        self.shape = network.shapes[self.layer.inputs[0]]
        self.result = network.shapes[index + 1]
        self.source = network.quantizations[self.layer.inputs[0]]
        self.output = network.quantizations[index + 1]
        self.input_size = math.prod(self.shape)
        self.output_size = math.prod(self.result)
        self.reads_bits = network.binary_input and self.layer.inputs[0] == 0
        self.dsp = has_dsp(board)

    @cached_property
    def clamp(self) -> tuple[int, int]:
        if self.layer.activation == "relu6":
            return self.layer.clamp(self.output)
        return self.output.zero_point if self.layer.activation == "relu" else -128, 127

    @cached_property
    def largest_sum(self) -> int:
        """A bound on every sum of a weighted layer."""
        layer = self.layer
        assert isinstance(layer, Weighted)
        gain = layer.weights.size // layer.channels * 128 * (128 + abs(self.source.zero_point))
        from_shapes = gain + int(np.abs(layer.bias, dtype=np.int64).max())
        return from_shapes if from_shapes < 2**22 else int(layer.largest_sum(self.source).max())

    def stalls(self, fetched_bytes: float, jumps: float = 0) -> float:
        return flash_stalls(self.board, fetched_bytes, jumps)
