"""Text files as people save them: packed or not, with any separator, under any title."""

import csv
import gzip
import io
import re
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from gesturec.data.bounds import MAX_BYTES, MAX_CELLS, too_large
from gesturec.data.tables import SURE_DECIMAL_COMMA, Table
from gesturec.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_HEAD_CHARACTERS = 1 << 16
_TITLE_LINES = 100
_SEPARATORS = ",;\t| "
_TEXT_COLUMNS = ("sample", "label", "user", "stroke")
_ELECTRODE = re.compile(r"(row|col)[0-9]{1,3}")
_KNOWN_COLUMN = re.compile("|".join([*_TEXT_COLUMNS, "x", "y", "t", _ELECTRODE.pattern]))
_HINT_OF_NUMBER = re.compile(r"\d|\bnan\b|\binf", re.IGNORECASE)


@dataclass(frozen=True)
class _Layout:
    skipped: int  # lines above the first row
    separator: str
    decimal: Literal[",", "."]
    names: list[str]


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


def read_table(path: Path, content: bytes) -> Table:
    lines = first_lines(content)
    position, separator, names = _find_header(path, lines)
    known = {index: name for index, name in enumerate(names) if _KNOWN_COLUMN.fullmatch(name)}
    repeated = [name for name in known.values() if names.count(name) > 1]
    if repeated:
        raise InputError(f"{path} has two columns named {repeated[0]}: rename or remove one")
    if max(content.count(b"\n"), content.count(b"\r")) * len(names) > MAX_CELLS:
        raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells: split it up")
    skipped = position + 1
    if skipped < len(lines) and not _HINT_OF_NUMBER.search(lines[skipped]):
        skipped += 1  # units, or a rule under the header
    body = "\n".join(lines[skipped:-1])
    decimal_comma = separator != "," and bool(SURE_DECIMAL_COMMA.search(body))
    layout = _Layout(skipped, separator, "," if decimal_comma else ".", names)
    frame = _plain_scans(content, layout)
    if frame is None:
        frame = _any_table(path, content, layout)[list(known)].rename(columns=known)
        frame = frame.dropna(how="all")
    if frame.empty:
        raise InputError(f"{path} has a header but no rows")
    return Table(path, frame, skipped + 1)


def _plain_scans(content: bytes, layout: _Layout) -> "pd.DataFrame | None":
    """A faultless recording, which NumPy parses three times as fast as pandas; otherwise None."""
    import pandas as pd

    types: dict[str, type] = dict.fromkeys(filter(_ELECTRODE.fullmatch, layout.names), np.uint16)
    if not types or "x" in layout.names or b'"' in content:
        return None
    types |= {name: object for name in layout.names if name in _TEXT_COLUMNS}
    types |= {"t": float} if "t" in layout.names else {}
    fields = [(name, types[name]) if name in types else ("", "U1") for name in layout.names]
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig")
    try:
        with warnings.catch_warnings(action="error"):
            rows = np.loadtxt(
                text, fields, None, layout.separator, skiprows=layout.skipped, ndmin=1
            )
    except (ValueError, Warning):
        return None
    return pd.DataFrame({name: pd.Series(rows[name], dtype=kind) for name, kind in types.items()})


def _any_table(path: Path, content: bytes, layout: _Layout) -> "pd.DataFrame":
    """Columns by position, and a row for every line, so that faults can name theirs."""
    import pandas as pd

    names = layout.names
    try:
        with warnings.catch_warnings(action="ignore"):
            frame = pd.read_csv(
                io.BytesIO(content),
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=layout.decimal,
                skiprows=layout.skipped,
                names=range(len(names) + 1),
                index_col=False,
                dtype={index: object for index, name in enumerate(names) if name in _TEXT_COLUMNS},
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except pd.errors.ParserError as error:
        raise InputError(
            f"{path} is not a regular table ({str(error).strip()}): give every line the cells "
            "that the header names"
        ) from error
    surplus = np.flatnonzero(frame[len(names)].notna())
    if len(surplus):
        raise InputError(
            f"{path}, line {layout.skipped + 1 + surplus[0]}: there are more cells than the "
            "header names. With commas between cells, write decimals with points"
        )
    return frame


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The line and separator that give the most known column names."""
    best: tuple[int, str, list[str]] | None = None
    most = 0
    for position, line in enumerate(lines[:_TITLE_LINES]):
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
