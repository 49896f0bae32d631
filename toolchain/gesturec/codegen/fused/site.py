"""A layer in its place: all that a method needs to price it and to write it."""

import math
from functools import cached_property

from gesturec.board import Board
from gesturec.codegen.kernel import flash_stalls, has_dsp
from gesturec.model import Network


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
        self.dsp = has_dsp(board)

    @cached_property
    def clamp(self) -> tuple[int, int]:
        if self.layer.activation == "relu6":
            return self.layer.clamp(self.output)
        return self.output.zero_point if self.layer.activation == "relu" else -128, 127

    def stalls(self, fetched_bytes: float) -> float:
        return flash_stalls(self.board, fetched_bytes)
