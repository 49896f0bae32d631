"""Strokes as a table with one row for each point."""

import csv
import io

import numpy as np

from gesturec.data.dataset import Dataset
from gesturec.data.strokes import Strokes, offsets
from gesturec.data.tables import Table, csv_text
from gesturec.progress import note

_ROWS_OF_A_BLOCK = 4


def read_strokes(table: Table) -> Dataset:
    """Gestures come in the order of their first rows, and points in the order of `t`, if given."""
    import pandas as pd

    table.require(("sample", "x", "y"), "strokes need sample, x and y")
    points = np.stack([table.numbers("x"), table.numbers("y")], axis=1, dtype=np.float64)
    samples, ids = table.text("sample")
    if not samples.all():
        raise table.fault(int(samples.argmin()), "sample is empty. Fill it in on every line")
    keys = samples
    if "user" in table:  # people often number their own samples from 0
        users, names = table.text("user")
        if users.all():
            keys = samples * len(names) + users
    gestures, _ = pd.factorize(keys)

    strokes = _stroke_numbers(table) if "stroke" in table else np.zeros(len(points))
    times = table.numbers_or_nan("t") if "t" in table else None
    if times is not None and not np.isfinite(times).all():
        times = None
    order = np.argsort(gestures, kind="stable")
    _refuse_reused_samples(table, gestures, order, strokes, times)
    if times is not None:
        order = np.lexsort((times, strokes, gestures))
    starts = offsets(np.bincount(gestures))
    pen_down = np.diff(strokes[order], prepend=0) == 0
    pen_down[starts[:-1]] = False
    return Dataset(
        strokes=Strokes(points[order], pen_down, starts),
        labels=_one_for_each(table, "label", gestures),
        users=_one_for_each(table, "user", gestures),
        ids=tuple(ids[samples[order[starts[:-1]]]]),
    )


def stroke_csv(dataset: Dataset) -> str:
    """The text of a file that reads back as `dataset`."""
    assert dataset.strokes is not None
    known = {"label": dataset.labels, "user": dataset.users}
    texts = {name: values for name, values in known.items() if values is not None}
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["sample", *texts, "stroke", "x", "y"])
    for sample in range(len(dataset)):
        lead = [sample, *(csv_text(values[sample]) for values in texts.values())]
        for number, stroke in enumerate(dataset.strokes.gesture(sample)):
            writer.writerows([*lead, number, x, y] for x, y in stroke.tolist())
    return text.getvalue()


def texts_or_none(table: Table, name: str, codes: np.ndarray) -> tuple[str, ...] | None:
    """The text of each gesture's code in a column, which counts only if no gesture lacks one."""
    if codes.all():
        return tuple(table.text(name)[1][codes])
    if codes.any():
        lacking = np.count_nonzero(codes == 0)
        note(f"{table.path}: {lacking} of {len(codes)} gestures have no {name}, so none is used")
    return None


def _refuse_reused_samples(
    table: Table,
    gestures: np.ndarray,
    order: np.ndarray,
    strokes: np.ndarray,
    times: np.ndarray | None,
) -> None:
    """Joined files each count from 0, so a sample starts over further down. Rows that are
    interleaved or shuffled look different: they do not come in blocks."""
    if len(gestures) < _ROWS_OF_A_BLOCK * (1 + np.count_nonzero(np.diff(gestures))):
        return
    again = (np.diff(gestures[order]) == 0) & (np.diff(order) > 1)
    firsts = order[offsets(np.bincount(gestures))[:-1]][gestures[order[1:]]]
    again &= strokes[order[1:]] == strokes[firsts]
    if times is not None:
        again &= times[order[1:]] <= times[order[:-1]]
    if again.any():
        raise table.fault(
            int(order[1:][again].min()),
            "this sample began further up, and here it starts over. Give each gesture a sample "
            "of its own, or keep its lines together",
        )


def _stroke_numbers(table: Table) -> np.ndarray:
    """Ranks in which stroke 10 comes after stroke 9."""
    codes, texts = table.text("stroke")
    if codes.any() and not codes.all():
        raise table.fault(int(codes.argmin()), "stroke is empty. Fill it in on every line")
    return np.argsort(sorted(range(len(texts)), key=lambda code: len(texts[code])))[codes]


def _one_for_each(table: Table, name: str, gestures: np.ndarray) -> tuple[str, ...] | None:
    if name not in table:
        return None
    codes, texts = table.text(name)
    filled = np.flatnonzero(codes)[::-1]
    chosen = np.zeros(gestures.max() + 1, np.int64)
    chosen[gestures[filled]] = codes[filled]
    differs = (codes != 0) & (codes != chosen[gestures])
    if differs.any():
        row = int(differs.argmax())
        raise table.fault(
            row,
            f"{name} is {texts[codes[row]]!r:.40}, but an earlier line of the same sample has "
            f"{texts[chosen[gestures[row]]]!r:.40}. Give each gesture a sample of its own",
        )
    return texts_or_none(table, name, chosen)
