"""A graph of operators, and the simulator that runs it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gesturec.errors import InputError
from gesturec.model.arithmetic import Quantization
from gesturec.model.checks import require
from gesturec.model.operators import REAL_RANGE, AnyLayer, Layer, Shape

MAX_TENSOR_SIZE = 2**24
_VALUES_PER_BATCH = 2**18  # keeps the working set in the processor's cache


@dataclass(frozen=True, eq=False)
class Network:
    """Layers in running order; the last one's output is the network's.

    `input` is None in a float network. `binary_input` promises inputs of only 0 and 1.
    """

    input_shape: Shape
    layers: Sequence[AnyLayer]
    input: Quantization | None = None
    binary_input: bool = False

    def __post_init__(self) -> None:
        require(self.layers, "a network needs at least one layer")
        require(min(self.input_shape) > 0, f"input shape {self.input_shape} is empty")
        wired = tuple(
            layer if layer.inputs else replace(layer, inputs=(index,))
            for index, layer in enumerate(self.layers)
        )
        object.__setattr__(self, "layers", wired)
        require(
            max(map(math.prod, self.shapes)) <= MAX_TENSOR_SIZE,
            f"a tensor has more than {MAX_TENSOR_SIZE:,} values",
        )
        if self.input is not None:
            require(
                not self.binary_input or self.input == Quantization(),
                "a binary input has scale 1 and zero point 0",
            )
            _ = self.quantizations

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        """The shape of each tensor: the input, then each layer's output."""
        shapes = [self.input_shape]
        for index, layer in enumerate(self.layers):
            with _naming(index, layer):
                require(
                    len(layer.inputs) == layer.arity
                    and all(0 <= source <= index for source in layer.inputs),
                    f"it cannot read tensors {layer.inputs}",
                )
                require(len({shapes[n] for n in layer.inputs}) == 1, "its inputs differ in shape")
                shapes.append(layer.output_shape(shapes[layer.inputs[0]]))
        return tuple(shapes)

    @cached_property
    def quantizations(self) -> tuple[Quantization, ...]:
        """What each tensor of an integer network stands for."""
        assert self.input is not None
        known = [self.input]
        for index, layer in enumerate(self.layers):
            sources = [known[source] for source in layer.inputs]
            with _naming(index, layer):
                layer.check_integer(sources)
            known.append(layer.output_quantization(sources[0]))
        return tuple(known)

    @property
    def input_size(self) -> int:
        return math.prod(self.input_shape)

    @property
    def output_size(self) -> int:
        return math.prod(self.shapes[-1])

    @property
    def layer_macs(self) -> list[int]:
        return [layer.macs(self.shapes[layer.inputs[0]]) for layer in self.layers]

    def run(self, inputs: np.ndarray) -> np.ndarray:
        """One flat output for each input: int8 to int8, or real to real in a float network."""
        step = max(1, _VALUES_PER_BATCH // max(map(math.prod, self.shapes)))
        starts = range(0, max(len(inputs), 1), step)
        outputs = np.concatenate([self.trace(inputs[n : n + step])[-1] for n in starts])
        return outputs.reshape(len(inputs), self.output_size)

    def trace(self, inputs: np.ndarray) -> list[np.ndarray]:
        """Every tensor for a batch, numbered as `shapes` is."""
        tensors = [self._checked(inputs)]
        for index, layer in enumerate(self.layers):
            operands = [tensors[source] for source in layer.inputs]
            if self.input is None:
                tensors.append(np.clip(layer.run_float(*operands), *REAL_RANGE[layer.activation]))
            else:
                sources = [self.quantizations[source] for source in layer.inputs]
                low, high = layer.clamp(self.quantizations[index + 1])
                result = layer.run_integer(sources, *operands)
                tensors.append(np.clip(result, low, high).astype(np.int8))
        return tensors

    def _checked(self, inputs: np.ndarray) -> np.ndarray:
        require(
            inputs.shape[1:] in (self.input_shape, (self.input_size,)),
            f"the network takes inputs of shape {self.input_shape}, not {inputs.shape[1:]}",
        )
        inputs = inputs.reshape(len(inputs), *self.input_shape)
        if self.input is None:
            return inputs.astype(np.float32, copy=False)
        require(inputs.dtype == np.int8, f"the network takes int8 inputs, not {inputs.dtype}")
        require(
            not (self.binary_input and (inputs & ~1).any()),
            "the network takes binary images: every value must be 0 or 1",
        )
        return inputs


@contextmanager
def _naming(index: int, layer: Layer) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"layer {index} ({layer.kind}): {error}") from None
