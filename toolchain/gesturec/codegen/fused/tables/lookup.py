"""How a window of bits is cut into table indices, and where those lie in scratch."""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

from gesturec.codegen.fused.windows import Axis

_TALLEST_SPREAD = 3  # one multiplication spreads four values this many bits apart


class Strip(NamedTuple):
    """A word that holds a patch's height of some columns: each value's bits side by side, newest
    row lowest. `loads` are (value in the row, count, first bit), `indices` (column, first bit)."""

    loads: tuple[tuple[int, int, int], ...]
    indices: tuple[tuple[int, int], ...]


class Lookup(NamedTuple):
    """The convolution's axes, the rows and columns of one patch, and the pooling that follows.

    The indices form an image of their own. Where pooling runs over its edge, the last row and
    column are repeated, which leaves every maximum as it is.
    """

    down: Axis
    across: Axis
    patch: tuple[int, int]
    pool_down: Axis
    pool_across: Axis

    @classmethod
    def of(
        cls, down: Axis, across: Axis, patch: tuple[int, int], pool: tuple[Axis, Axis] | None = None
    ) -> "Lookup":
        if pool is None:
            pool = Axis(down.outputs, down.outputs), Axis(across.outputs, across.outputs)
        down = down._replace(outputs=min(down.outputs, pool[0].reach))
        across = across._replace(outputs=min(across.outputs, pool[1].reach))
        return cls(down, across, patch, *pool)

    @property
    def whole(self) -> bool:
        return self.patch == (self.down.taps, self.across.taps)

    @property
    def step(self) -> int:
        """The image columns from one stored index to the next."""
        return self.across.stride if self.patch[1] == self.across.taps else 1

    @property
    def extra_columns(self) -> int:
        return self.pool_across.reach - self.across.outputs

    @property
    def extra_rows(self) -> int:
        return self.pool_down.reach - self.down.outputs

    @property
    def columns(self) -> int:
        return (self.across.reach - self.patch[1]) // self.step + 1 + self.extra_columns

    @property
    def drop(self) -> int:
        """The image rows from one row of indices to the next."""
        return self.down.stride if self.patch[0] == self.down.taps else 1

    @property
    def rows(self) -> int:
        return (self.down.reach - self.patch[0]) // self.drop + 1 + self.extra_rows

    @property
    def pixel_step(self) -> int:
        """The indices from one output pixel's reads to the next one's."""
        return self.pool_across.stride * self.across.stride // self.step

    @property
    def row_step(self) -> int:
        return self.pool_down.stride * self.down.stride // self.drop * self.columns

    def corners(self) -> list[tuple[int, int]]:
        """Where each patch starts in the window. The last of a row may overlap the one before."""
        height, width = self.patch
        lefts = [min(n, self.across.taps - width) for n in range(0, self.across.taps, width)]
        return [(top, left) for top in range(0, self.down.taps, height) for left in lefts]

    def reads(self) -> list[int]:
        """The indices that the first output pixel reads: one a patch, or one a pooled pixel."""
        places = self.corners()
        if self.whole:
            places = list(product(range(self.pool_down.taps), range(self.pool_across.taps)))
        return [top * self.columns + left for top, left in places]


@lru_cache(maxsize=1024)
def strips(across: Axis, patch: tuple[int, int], step: int, depth: int) -> tuple[Strip, ...]:
    """As few words as hold every patch of a row whole, each with a like share of them."""
    height, width = patch
    columns = (across.reach - width) // step + 1
    count = -(-columns // ((32 // (height * depth) - width) // step + 1))
    found = []
    for n in range(count):
        mine = range(n * columns // count, (n + 1) * columns // count)
        left = (mine[0] * step - across.before) * depth
        first, end = (
            max(left, 0),
            min((mine[-1] * step + width - across.before), across.extent) * depth,
        )
        starts = list(range(first, end - 3, 4)) if height <= _TALLEST_SPREAD else []
        if starts and (end - first) % 4 > 1:
            starts.append(end - 4)  # reads some values twice, to the same effect
        loads = [(start, 4) for start in starts]
        loads += [(value, 1) for value in range(starts[-1] + 4 if starts else first, end)]
        found.append(
            Strip(
                tuple((value, size, (value - left) * height) for value, size in loads),
                tuple((column, (column - mine[0]) * step * depth * height) for column in mine),
            )
        )
    return tuple(found)
