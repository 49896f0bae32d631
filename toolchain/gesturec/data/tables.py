"""Delimited text as people save it, to columns of numbers and text."""

import csv
import gzip
import io
import re
import warnings
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gesturec.data.bounds import MAX_BYTES, too_large
from gesturec.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_HEAD_CHARACTERS = 1 << 16
_SEPARATORS = ",;\t| "
_TEXT_COLUMNS = ("sample", "label", "user", "stroke")
_KNOWN_COLUMN = re.compile(r"sample|label|user|stroke|x|y|t|(row|col)\d+")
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


def read_text_file(path: Path) -> bytes:
    """The content of a text file, unpacked if it is gzipped."""
    if path.stat().st_size > MAX_BYTES:
        raise too_large(path)
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as file:
            content = file.read(MAX_BYTES + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is cut off or damaged ({error}): copy it again") from error
    if len(content) > MAX_BYTES:
        raise too_large(path)
    return content


def first_lines(content: bytes) -> list[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read(_HEAD_CHARACTERS).split("\n")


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
            raise InputError(f"{self.path} has no column {', '.join(missing)}: {remedy}")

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
        if column.dtype.kind not in "iuf":
            text = column.astype(str).str.strip().str.replace(",", ".")
            return pd.to_numeric(text, errors="coerce").to_numpy(float)
        return column.to_numpy()

    def text(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A code for each row, and the text of each code. Code 0 is the empty cell."""
        cells, distinct = self.frame[name].factorize()
        texts = np.array(["", *map(_cell_text, distinct)], object)
        texts, codes = np.unique(texts, return_inverse=True)
        return codes[cells + 1], texts


def read_table(path: Path, content: bytes) -> Table:
    import pandas as pd

    lines = first_lines(content)
    position, separator, names = _find_header(path, lines)
    known = {index: name for index, name in enumerate(names) if _KNOWN_COLUMN.fullmatch(name)}
    repeated = [name for name in known.values() if names.count(name) > 1]
    if repeated:
        raise InputError(f"{path} has two columns named {repeated[0]}: rename or remove one")
    body = "\n".join(islice(lines, position + 1, None))
    decimal_comma = separator != "," and bool(re.search(r"\d,\d", body))
    with warnings.catch_warnings(action="ignore"):
        try:
            frame = pd.read_csv(
                io.BytesIO(content),
                sep=r"\s+" if separator == " " else separator,
                decimal="," if decimal_comma else ".",
                skiprows=position + 1,
                names=range(len(names) + 1),
                index_col=False,
                dtype={index: object for index, name in known.items() if name in _TEXT_COLUMNS},
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except pd.errors.ParserError as error:
            raise InputError(f"{path} is not a regular table ({str(error).strip()})") from error
    surplus = frame[len(names)].first_valid_index()
    if surplus is not None:
        raise InputError(
            f"{path}, line {position + 2 + int(str(surplus))}: there are more cells than the "
            "header names. With commas between cells, write decimals with points"
        )
    frame = frame[list(known)].rename(columns=known).dropna(how="all")
    if frame.empty:
        raise InputError(f"{path} has a header but no rows")
    return Table(path, frame, position + 2)


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The line and separator that give the most known column names."""
    best: tuple[int, str, list[str]] | None = None
    most = 0
    for position, line in enumerate(lines[:100]):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [_column_name(cell) for cell in cells]
            count = len({name for name in names if _KNOWN_COLUMN.fullmatch(name)})
            if count > most:
                best, most = (position, separator, names), count
    if best is None:
        first = next((line for line in lines if line.strip()), None)
        if first is None:
            raise InputError(f"{path} is empty")
        raise InputError(
            f"{path} begins {first!r:.60} and has no header that gesturec knows: strokes need the "
            "columns sample, x, y, and a foil recording row0, row1, ... and col0, col1, ..."
        )
    return best


def _column_name(cell: str) -> str:
    """`X (mm)` is x, and `Row_03` is row3."""
    name = re.sub(r"[(\[].*|[\s_#]", "", cell.lower())
    return re.sub(r"^(row|col)(?:umn)?0*(?=\d)", r"\1", name)
