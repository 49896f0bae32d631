"""A sliding window along one axis."""

from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from gesturec.model import Shape, Windowed


class Axis(NamedTuple):
    """`outputs` windows of `taps` over `extent` inputs, the first starting `before` them."""

    extent: int
    outputs: int
    taps: int = 1
    stride: int = 1
    before: int = 0

    @classmethod
    def pair(cls, layer: Windowed, shape: Shape, result: Shape) -> tuple["Axis", "Axis"]:
        """Down, then across."""
        down, across = (
            cls(shape[n], result[n], layer.window[n], layer.stride[n], layer.padding[2 * n])
            for n in (0, 1)
        )
        return down, across

    @property
    def reach(self) -> int:
        """The positions that windows cover, padding included."""
        return (self.outputs - 1) * self.stride + self.taps

    @property
    def padded(self) -> bool:
        return self.before > 0 or self.reach > self.extent

    def start(self, output: int) -> int:
        return output * self.stride - self.before

    def inside(self, output: int) -> range:
        """The taps of one window that are not in the padding."""
        start = self.start(output)
        return range(max(0, -start), min(self.taps, self.extent - start))


class Stretch(NamedTuple):
    """`length` windows in a row, from output `first`, that have the same `taps` inside."""

    first: int
    length: int
    taps: range


@lru_cache(maxsize=4096)
def stretches(axis: Axis) -> tuple[Stretch, ...]:
    grouped = ((list(same), taps) for taps, same in groupby(range(axis.outputs), axis.inside))
    return tuple(Stretch(outputs[0], len(outputs), taps) for outputs, taps in grouped)


@lru_cache(maxsize=4096)
def taps_inside(axis: Axis) -> int:
    """Summed over all windows."""
    return sum(stretch.length * len(stretch.taps) for stretch in stretches(axis))
