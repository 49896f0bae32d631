"""How a window of bits is cut into table indices, and where those lie in scratch."""

from typing import NamedTuple

from gesturec.codegen.fused.windows import Axis


class Lookup(NamedTuple):
    """The convolution's axes, the rows and columns of one patch, and the pooling that follows.

    Row y + 1 of the indices holds the patches that end on row y of the padded image. Where pooling
    runs over the edge, the last row and column are repeated, which leaves every maximum as it is.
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
    def rows(self) -> int:
        return 1 + self.down.reach + self.extra_rows * self.down.stride

    @property
    def pixel_step(self) -> int:
        """The indices from one output pixel's reads to the next one's."""
        return self.pool_across.stride * self.across.stride // self.step

    @property
    def row_step(self) -> int:
        return self.pool_down.stride * self.down.stride * self.columns

    def corners(self) -> list[tuple[int, int]]:
        """Where each patch starts in the window. The last of a row may overlap the one before."""
        height, width = self.patch
        lefts = [min(n, self.across.taps - width) for n in range(0, self.across.taps, width)]
        return [(top, left) for top in range(0, self.down.taps, height) for left in lefts]

    def reads(self) -> list[int]:
        """The indices that the first output pixel reads: one a patch, or one a pooled pixel."""
        places = self.corners()
        if self.whole:
            rows, columns = range(self.pool_down.taps), range(self.pool_across.taps)
            places = [(row * self.down.stride, column) for row in rows for column in columns]
        return [(self.patch[0] + top) * self.columns + left for top, left in places]
