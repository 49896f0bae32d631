"""The stored settings of the foil front end."""

from dataclasses import dataclass

from gesturec.model.checks import require

MIN_ELECTRODES = 4
MAX_ELECTRODES = 32  # on each axis; FOIL_MAX_ELECTRODES in foil.h
MAX_COUNT = 65535
MIN_TOUCH_COUNTS = 2
MAX_TOUCH_COUNTS = 30000
SCAN_RATE = 500  # scans a second
FULL_SCALE = 1023  # the largest count of a ten-bit ADC


@dataclass(frozen=True)
class FoilFrontEnd:
    """A gesture is drawn on `rows` by `columns` pixels, centred in the network's input.

    With `directions` the image has four channels (moving right, down, left, up) in place of ink.
    A touch lifts one row and one column `touch_counts` ADC counts above the mean of their axes.
    A gesture ends when the finger has been away for `lift_scans`.
    """

    columns: int = 9
    rows: int = 13
    directions: bool = False
    touch_counts: int = 30
    lift_scans: int = 125

    def __post_init__(self) -> None:
        require(
            all(MIN_ELECTRODES <= size <= MAX_ELECTRODES for size in (self.columns, self.rows)),
            f"a foil has {MIN_ELECTRODES} to {MAX_ELECTRODES} electrodes each way, "
            f"not {self.columns}x{self.rows}",
        )
        require(
            MIN_TOUCH_COUNTS <= self.touch_counts <= MAX_TOUCH_COUNTS,
            f"the touch threshold must be {MIN_TOUCH_COUNTS} to {MAX_TOUCH_COUNTS} counts",
        )
        require(10 <= self.lift_scans <= 30000, "the longest lift must be 20 ms to 60 s")

    @property
    def electrodes(self) -> int:
        """The values in one scan: the rows from the top, then the columns from the left."""
        return self.rows + self.columns

    @property
    def shape(self) -> tuple[int, int, int]:
        """The smallest network input that holds the image."""
        return self.rows, self.columns, 4 if self.directions else 1

    def c_settings(self) -> dict[str, int]:
        """The values for `foil_config` in foil.h, by macro name without its prefix."""
        return {
            "COLUMNS": self.columns,
            "ROWS": self.rows,
            "DIRECTIONS": int(self.directions),
            "TOUCH_COUNTS": self.touch_counts,
            "LIFT_SCANS": self.lift_scans,
        }
