"""Raw foil recordings as a table with one row for each scan."""

import csv
import io
from dataclasses import replace

import numpy as np

from gesturec.data.cutting import cut_as_drawn
from gesturec.data.dataset import Dataset
from gesturec.data.stroke_csv import texts_or_none
from gesturec.data.tables import Table, csv_text
from gesturec.errors import InputError
from gesturec.model import FoilFrontEnd
from gesturec.model.foil_settings import MAX_COUNT, SCAN_RATE
from gesturec.progress import note


def is_recording(table: Table) -> bool:
    return any(name.startswith(("row", "col")) for name in table.frame.columns) and "x" not in table


def read_recording(table: Table, foil: FoilFrontEnd) -> Dataset:
    names = _electrode_names(table, foil)
    scans = np.empty((len(names), len(table.frame)), np.uint16)
    for electrode, name in zip(scans, names, strict=True):
        counts = table.numbers(name)
        electrode[:] = np.clip(counts, 0, MAX_COUNT)
        if (wrong := electrode != counts).any():
            row = int(wrong.argmax())
            raise table.fault(
                row,
                f"{name} is {counts[row]:g}. Record raw ADC counts: whole numbers from 0 to "
                f"{MAX_COUNT}",
            )
    times = table.numbers_or_nan("t").astype(float) if "t" in table else None
    texts = {name: table.text(name)[0] for name in ("label", "user", "sample") if name in table}
    others = [codes for name, codes in texts.items() if name != "label"]
    dataset, rows = cut_as_drawn(scans.T, foil, str(table.path), times, others, texts.get("label"))
    assert dataset.recording is not None
    spans = rows[dataset.recording.spans - [0, 1]] + [0, 1]
    labels, users = (
        _commonest(table, name, texts[name], spans) if name in texts else None
        for name in ("label", "user")
    )
    return replace(dataset, labels=labels, users=users)


def recording_header(foil: FoilFrontEnd) -> str:
    rows = [f"row{number}" for number in range(foil.rows)]
    columns = [f"col{number}" for number in range(foil.columns)]
    return ",".join(["t", *rows, *columns, "label", "user"]) + "\n"


def recording_rows(scans: np.ndarray, first_scan: int = 0, label: str = "", user: str = "") -> str:
    """Lines to follow `recording_header`; `t` is in seconds, counted from scan 0."""
    tail = io.StringIO()
    csv.writer(tail, lineterminator="\n").writerow(["", csv_text(label), csv_text(user)])
    line = "%.3f" + ",%d" * scans.shape[1] + tail.getvalue().replace("%", "%%")
    numbered = enumerate(scans.tolist(), first_scan)
    return "".join([line % (number / SCAN_RATE, *scan) for number, scan in numbered])


def recording_csv(dataset: Dataset) -> str:
    """All the scans of `dataset.recording`, with each gesture's label and user on its own."""
    recording = dataset.recording
    assert recording is not None
    blank = ("",) * len(dataset)
    labels, users = dataset.labels or blank, dataset.users or blank
    parts, done = [recording_header(recording.foil)], 0
    for gesture in np.argsort(recording.spans[:, 0]):
        first, end = recording.spans[gesture].tolist()
        parts.append(recording_rows(recording.scans[done:first], done))
        parts.append(
            recording_rows(recording.scans[first:end], first, labels[gesture], users[gesture])
        )
        done = end
    return "".join([*parts, recording_rows(recording.scans[done:], done)])


def _electrode_names(table: Table, foil: FoilFrontEnd) -> list[str]:
    names: list[list[str]] = []
    for axis, expected in ("row", foil.rows), ("col", foil.columns):
        numbers = [int(name[3:]) for name in table.frame.columns if name.startswith(axis)]
        first = 1 if 0 not in numbers and len(numbers) == expected else 0
        names.append([f"{axis}{n}" for n in range(first, max(numbers, default=0) + 1)])
        table.require(names[-1], "a foil recording needs a column for every electrode")
    rows, columns = names
    if (len(columns), len(rows)) != (foil.columns, foil.rows):
        raise InputError(
            f"{table.path} is from a foil of {len(columns)} columns by {len(rows)} rows, not "
            f"{foil.columns} by {foil.rows}: add any missing electrode, or make the model with "
            f"--foil {len(columns)}x{len(rows)}"
        )
    return rows + columns


def _commonest(
    table: Table, name: str, codes: np.ndarray, spans: np.ndarray
) -> tuple[str, ...] | None:
    """For each gesture, the text that most of its scans carry."""
    chosen, mixed = np.zeros(len(spans), np.int64), 0
    for gesture, (first, end) in enumerate(spans.tolist()):
        filled = codes[first:end][codes[first:end] > 0]
        if len(filled):
            seen, counts = np.unique(filled, return_counts=True)
            chosen[gesture] = seen[counts.argmax()]
            mixed += 4 * counts.max() < 3 * len(filled)
    if mixed:
        note(
            f"{table.path}: the {name} changes within {mixed} of {len(spans)} gestures. Each gets "
            "its commonest; if they are several, lift the finger between them"
        )
    return texts_or_none(table, name, chosen)
