"""Raw foil recordings as a table with one row for each scan."""

import csv
import io
from dataclasses import replace

import numpy as np

from gesturec.data.dataset import Dataset, Recording
from gesturec.data.stroke_csv import texts_or_none
from gesturec.data.tables import Table, csv_text
from gesturec.data.tracking import trace
from gesturec.errors import InputError
from gesturec.model import FoilFrontEnd
from gesturec.model.foil_settings import SCAN_RATE
from gesturec.progress import note

_MAX_COUNT = 65535


def is_recording(table: Table) -> bool:
    return any(name.startswith(("row", "col")) for name in table.frame.columns) and "x" not in table


def read_recording(table: Table, foil: FoilFrontEnd) -> Dataset:
    names = _electrode_names(table, foil)
    scans = np.empty((len(names), len(table.frame)), np.uint16)
    for electrode, name in zip(scans, names, strict=True):
        counts = table.numbers(name)
        electrode[:] = np.clip(counts, 0, _MAX_COUNT)
        if (wrong := electrode != counts).any():
            row = int(wrong.argmax())
            raise table.fault(
                row,
                f"{name} is {counts[row]:g}. Record raw ADC counts: whole numbers from 0 to "
                f"{_MAX_COUNT}",
            )
    dataset = cut(scans.T, foil, str(table.path))
    assert dataset.recording is not None
    spans = dataset.recording.spans
    return replace(
        dataset, labels=_commonest(table, "label", spans), users=_commonest(table, "user", spans)
    )


def cut(scans: np.ndarray, foil: FoilFrontEnd, name: str) -> Dataset:
    """The gestures that the chip would find in `scans`."""
    found = trace(scans, foil, flush=True)
    discarded = len(found.ends) - len(found.strokes)
    if not found.accepted.any():
        raise InputError(f"{name} holds no gesture: {_why_none(scans, foil, discarded)}")
    if discarded:
        note(f"{name}: left out {discarded} of {len(found.ends)} touches, such as taps and palms")
    return Dataset(strokes=found.strokes, recording=Recording(scans, found.spans, foil))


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


def _commonest(table: Table, name: str, spans: np.ndarray) -> tuple[str, ...] | None:
    """For each gesture, the text that most of its scans carry."""
    if name not in table:
        return None
    codes, _ = table.text(name)
    chosen, mixed = np.zeros(len(spans), np.int64), 0
    for gesture, (first, end) in enumerate(spans.tolist()):
        filled = codes[first:end][codes[first:end] > 0]
        if len(filled):
            seen, counts = np.unique(filled, return_counts=True)
            chosen[gesture] = seen[counts.argmax()]
            mixed += 4 * counts.max() < 3 * len(filled)
    if mixed:
        note(
            f"{table.path}: the {name} changes within {mixed} of {len(spans)} gestures. If they "
            "follow each other closely, shorten the lift, as in --foil 9x13,lift=100ms"
        )
    return texts_or_none(table, name, chosen)


def _why_none(scans: np.ndarray, foil: FoilFrontEnd, discarded: int) -> str:
    middle = np.median(scans[:: 1 + len(scans) // 10_000], axis=0)
    rise, fall = (scans.max(axis=0) - middle).max(), (middle - scans.min(axis=0)).max()
    if fall >= foil.touch_counts and fall > 2 * rise:
        return (
            f"the counts fall by up to {fall:.0f} but hardly rise. A finger must raise them, so "
            "subtract each from the ADC's full scale"
        )
    if discarded:
        return (
            f"its {discarded} touches are taps or palms, or noise passes the threshold of "
            f"{foil.touch_counts} counts. Draw with one finger, or raise it: --foil 9x13,touch=80"
        )
    if rise < 2 * foil.touch_counts:
        return (
            f"the counts rise by at most {rise:.0f}, and a touch must stand out by "
            f"{foil.touch_counts}. For a weak signal, lower that: --foil 9x13,touch=10"
        )
    return "no touch both begins and ends in it. Record from before the touch until after the lift"
