"""The columns of a table, as numbers and as text, with faults traced to their line."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gesturec.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# A comma between digits that cannot be one between thousands, as that of 1,250 could.
SURE_DECIMAL_COMMA = re.compile(r"(?:\b0|\d{4}),\d|\d,(?!\d{3}\b)\d")
_LARGEST_NUMBER = 1e30
# What a spreadsheet would run: a sign and more, unless that makes a number. Leading apostrophes
# count too, so that the guard of `csv_text` can always be taken off again.
_FORMULA = re.compile(r"'*(?![+-]\d*\.?\d+\Z)[=+\-@\t\r].", re.DOTALL)


def csv_text(text: str) -> str:
    """`text` behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def _cell_text(cell: str) -> str:
    text = cell.strip()
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


@dataclass(frozen=True)
class Table:
    """The known columns of a file by their lower-case names, without its empty rows."""

    path: Path
    frame: "pd.DataFrame"
    first_line: int

    def __contains__(self, name: str) -> bool:
        return name in self.frame

    def require(self, names: Collection[str], remedy: str) -> None:
        missing = [name for name in names if name not in self]
        if missing:
            raise InputError(f"{self.path} has no column {', '.join(missing[:8])}: {remedy}")

    def fault(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.first_line + self.frame.index[row]}: {problem}")

    def numbers(self, name: str) -> np.ndarray:
        """A column that must hold a finite number in every row."""
        values = self.numbers_or_nan(name)
        if values.dtype.kind == "f" and not (valid := np.abs(values) < _LARGEST_NUMBER).all():
            row = int(valid.argmin())
            cell = self.frame[name].iloc[row]
            found = "empty" if cell != cell else f"{str(cell)!r:.40}, not a usable number"
            last = "; the file may be cut off" if row == len(values) - 1 else ""
            raise self.fault(row, f"{name} is {found}{last}. Correct or remove the line")
        return values

    def numbers_or_nan(self, name: str) -> np.ndarray:
        import pandas as pd

        column = self.frame[name]
        if column.dtype.kind in "iuf":
            return column.to_numpy()
        text = column.astype(str).str.strip()
        values = pd.to_numeric(text.str.replace(",", "."), errors="coerce").to_numpy(float)
        commas = text.str.contains(",").to_numpy(bool) & np.isfinite(values)
        if (
            commas.any()
            and not commas.all()
            and not SURE_DECIMAL_COMMA.search(" ".join(text[commas]))
        ):
            row = int(commas.argmax())
            raise self.fault(
                row,
                f"{name} is {text.iloc[row]!r}, which may have a decimal comma or a thousands "
                "separator. Save numbers with a decimal point and nothing between thousands",
            )
        return values

    def text(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A code for each row, and the text of each code. Code 0 is the empty cell."""
        cells, distinct = self.frame[name].factorize()
        texts = np.array(["", *map(_cell_text, distinct)], object)
        texts, codes = np.unique(texts, return_inverse=True)
        return codes[cells + 1], texts
