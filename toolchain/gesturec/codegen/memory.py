"""Where each tensor and each step's scratch lies in the work buffer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gesturec.codegen.kernel import Kernel
from gesturec.model import Network, Reshape

ALIGNMENT = 4

Schedule = Sequence[tuple[int, Kernel]]  # each step's first layer and kernel


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


class Tensors:
    """Which tensors hold bytes of their own, and until which layer."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.sizes = [aligned(math.prod(shape)) for shape in network.shapes]
        self.sizes[0] = 0  # the caller holds the input
        self.owners = [0]
        last = len(network.layers) - 1
        for index, layer in enumerate(network.layers):
            source = self.owners[layer.inputs[0]]
            # The last step writes the caller's output, so a final reshape of older bytes is a copy.
            renames = isinstance(layer, Reshape) and (
                index < last or 0 < source == max(self.owners)
            )
            self.owners.append(source if renames else index + 1)
        self.last_readers = {
            self.owners[source]: index
            for index, layer in enumerate(network.layers)
            if self.is_computed(index)
            for source in layer.inputs
        }

    def is_computed(self, layer: int) -> bool:
        return self.owners[layer + 1] == layer + 1

    def sources(self, layer: int) -> list[int]:
        return [self.owners[source] for source in self.network.layers[layer].inputs]

    def result_bytes(self, layer: int, kernel: Kernel) -> int:
        return self.sizes[layer + kernel.layer_count] << kernel.wide_output

    def overwrites(self, layer: int, kernel: Kernel) -> bool:
        """Whether this step's result takes the place of its first input."""
        if not kernel.in_place or kernel.wide_output:
            return False
        source = self.owners[self.network.layers[layer].inputs[0]]
        fits = self.result_bytes(layer, kernel) <= self.sizes[source]
        return fits and self.last_readers[source] == layer

    def need(self, layer: int, kernel: Kernel) -> int:
        """The bytes in use during a step: no placement can take fewer."""
        held = self._held[layer] + self.sizes[layer] * kernel.wide_input
        result = 0 if self.overwrites(layer, kernel) else self.result_bytes(layer, kernel)
        return held + result + aligned(kernel.scratch_bytes)

    @cached_property
    def _held(self) -> list[int]:
        held = [0] * len(self.network.layers)
        for tensor, last_reader in self.last_readers.items():
            for layer in range(tensor, last_reader + 1):
                held[layer] += self.sizes[tensor]
        return held


@dataclass(frozen=True)
class Layout:
    """Offsets of tensors by their number, and of scratch by its step's first layer."""

    tensors: dict[int, int]
    scratch: dict[int, int]
    size: int

    @property
    def work_bytes(self) -> int:
        """With room to round the caller's address up to a word."""
        return self.size + ALIGNMENT - 1


@dataclass(slots=True, eq=False)
class _Buffer:
    size: int
    first: int
    last: int
    offset: int = 0


def lay_out(tensors: Tensors, schedule: Schedule) -> Layout:
    results: dict[int, _Buffer] = {}
    scratch: dict[int, _Buffer] = {}
    for layer, kernel in schedule:
        tensor = layer + kernel.layer_count
        last = tensors.last_readers.get(tensor, layer)
        if tensors.overwrites(layer, kernel):
            results[tensor] = results[tensors.sources(layer)[0]]
            results[tensor].last = last
        else:
            results[tensor] = _Buffer(tensors.result_bytes(layer, kernel), layer, last)
        if kernel.scratch_bytes:
            scratch[layer] = _Buffer(aligned(kernel.scratch_bytes), layer, layer)
    buffers = list(dict.fromkeys([*results.values(), *scratch.values()]))
    size = max(tensors.need(layer, kernel) for layer, kernel in schedule)
    while (shortfall := _place(buffers, size)) > 0:
        size += shortfall
    return Layout(
        {tensor: buffer.offset for tensor, buffer in results.items()},
        {layer: buffer.offset for layer, buffer in scratch.items()},
        size,
    )


def _place(buffers: Sequence[_Buffer], size: int) -> int:
    """Put each buffer as near to an end as it fits, so that a chain of layers wastes nothing.

    Returns the bytes that the first buffer without a place lacks, or 0.
    """
    for count, buffer in enumerate(buffers):
        taken = sorted(
            (other.offset, other.offset + other.size)
            for other in buffers[:count]
            if other.first <= buffer.last and buffer.first <= other.last
        )
        gaps, start = [], 0
        for low, high in [*taken, (size, size)]:
            gaps.append((start, low))
            start = max(start, high)
        fitting = [(low, high) for low, high in gaps if high - low >= buffer.size]
        if not fitting:
            return buffer.size - max(high - low for low, high in gaps)
        lowest, highest = fitting[0][0], fitting[-1][1]
        buffer.offset = lowest if lowest <= size - highest else highest - buffer.size
    return 0
