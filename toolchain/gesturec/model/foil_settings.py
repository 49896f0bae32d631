"""The stored settings of the foil front end."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FoilFrontEnd:
    """A gesture is drawn on `rows` by `columns` pixels, centred in the network's input."""

    columns: int = 9
    rows: int = 13
