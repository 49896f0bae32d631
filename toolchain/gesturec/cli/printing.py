"""How results reach standard output."""

import dataclasses
import json
import os
from collections.abc import Iterable, Sequence
from typing import Any


def print_json(result: Any) -> None:
    """Print a command's result dataclass as one JSON object."""
    print(json.dumps(result, default=_plain, allow_nan=False))


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist()


def print_facts(facts: Iterable[tuple[str, object]]) -> None:
    """Print names and values in two columns."""
    print_table([(name, str(value)) for name, value in facts], text_columns=2)


def print_table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> None:
    """Print aligned columns: the first `text_columns` flush left, the figures flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) if column < text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def fraction(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
