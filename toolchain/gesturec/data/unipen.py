"""UNIPEN files: keywords that begin with a dot, and the points of pen-down components."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gesturec.data.dataset import Dataset
from gesturec.data.strokes import Strokes
from gesturec.errors import InputError

_KEYWORD = re.compile(r"^[ \t]*\.([A-Za-z][A-Za-z_]*)", re.MULTILINE)
_SIGN = re.compile(r"^[ \t]*\.(PEN_DOWN|SEGMENT|VERSION|INCLUDE|COORD)\b", re.MULTILINE | re.I)
_SEGMENT = re.compile(r'\s*(\S+)(?:\s+(\S+))?(?:\s+[^\s"]+)?(?:\s+"((?:[^"\\]|\\.)*)")?', re.DOTALL)
_RANGE = re.compile(r"(\d{1,9})(?::(\d{1,9}))?(?:-(\d{1,9})(?::(\d{1,9}))?)?")
# The UCI pen digits name their writer only here: `.COMMENT digit writer number`.
_UCI_COMMENT = re.compile(r"\s*\d+\s+(\d+)\s+\d+\s*")
_MOST_POINTS_A_BYTE = 4  # segments may share ink, so a small file could name a vast amount


def is_unipen(lines: list[str]) -> bool:
    return bool(_SIGN.search("\n".join(lines)))


@dataclass
class _Segment:
    text: str
    level: str
    ranges: str
    label: str
    user: str
    first_component: int  # of its set, from which the ranges count
    next_component: int


def read_unipen(path: Path, content: bytes) -> Dataset:
    """One gesture for each segment of the finest level. UNIPEN's y points up, so it is flipped."""
    segments, components = _parse(path, content.decode("utf-8-sig").replace("\r", "\n"))
    ends = [*(segment.next_component for segment in segments[1:]), len(components)]
    gestures, budget = [], _MOST_POINTS_A_BYTE * len(content)
    for segment, end in zip(segments, ends, strict=True):
        gestures.append(_strokes(segment, end, components, path))
        budget -= sum(map(len, gestures[-1]))
        if budget < 0:
            raise InputError(f"{path}: its segments overlap many times over. Give each its own ink")
    labels = tuple(segment.label for segment in segments)
    users = tuple(segment.user for segment in segments)
    return Dataset(
        Strokes.of(gestures),
        labels=labels if all(labels) else None,
        users=users if all(users) else None,
    )


def _parse(path: Path, content: str) -> tuple[list[_Segment], list[np.ndarray | None]]:
    """The segments of the finest level, and all components; those with the pen up are None."""
    _, *parts = _KEYWORD.split(content)
    components: list[np.ndarray | None] = []
    segments: list[_Segment] = []
    levels: list[str] = []
    axes, writer, first_component, pens = ["X", "Y"], "", 0, []
    for keyword, text in zip(map(str.upper, parts[::2]), parts[1::2], strict=True):
        if keyword in ("PEN_DOWN", "PEN_UP"):
            pens.append(keyword)
            if text.strip():  # empty components have no number
                components.append(_points(text, axes, path) if keyword == "PEN_DOWN" else None)
        elif keyword == "SEGMENT" and (match := _SEGMENT.match(text)):
            level, ranges, quoted = match.groups("")
            label = re.sub(r"\\(.)", r"\1", quoted)
            place = first_component, len(components)
            segments.append(_Segment(text.strip(), level, ranges, label, writer, *place))
        elif keyword == "COORD":
            axes = text.upper().split()
        elif keyword == "HIERARCHY":
            levels = text.split()
        elif keyword == "WRITER_ID":
            writer = text.strip()
        elif keyword == "START_SET":
            first_component = len(components)
        elif keyword == "COMMENT" and segments and (named := _UCI_COMMENT.fullmatch(text)):
            segments[-1].user = writer or named[1]
    # Where .PEN_UP never has points of its own, it serves to close each stroke.
    if pens[-2:] == ["PEN_UP", "PEN_DOWN"] and all(part is not None for part in components):
        raise InputError(f"{path} stops in the middle of a stroke: it is cut off, so copy it again")
    if not segments:
        raise InputError(f"{path} has no .SEGMENT: mark each gesture with one")
    used = {segment.level for segment in segments}
    finest = next((level for level in reversed(levels) if level in used), segments[-1].level)
    return [segment for segment in segments if segment.level == finest], components


def _points(text: str, axes: list[str], path: Path) -> np.ndarray:
    if not {"X", "Y"} <= set(axes):
        raise InputError(f"{path}: .COORD must name X and Y")
    try:
        values = np.array(text.split(), float).reshape(-1, len(axes))
        if not (np.abs(values) < 1e30).all():
            raise ValueError("a value is not finite")
    except ValueError as error:
        raise InputError(
            f"{path}: the stroke that begins {text.strip()!r:.30} is not rows of "
            f"{' '.join(axes)} ({error}). Correct it, or copy the file again if it is cut off"
        ) from error
    return values[:, [axes.index("X"), axes.index("Y")]] * (1, -1)


def _strokes(
    segment: _Segment, end: int, components: list[np.ndarray | None], path: Path
) -> list[np.ndarray]:
    """The ink that a segment names, as in `3`, `3-5,8` or `3:20-4:7`; with `?`, what follows it."""
    strokes: list[np.ndarray | None] = []
    if segment.ranges in ("", "?"):
        strokes = components[segment.next_component : end]
    else:
        for part in segment.ranges.split(","):
            match = _RANGE.fullmatch(part)
            if not match or segment.first_component + int(match[3] or match[1]) >= len(components):
                raise InputError(
                    f"{path}: .SEGMENT {segment.text:.40} names strokes that the file lacks. "
                    "Correct it, or copy the file again if it is cut off"
                )
            first, last = (
                segment.first_component + int(n) for n in (match[1], match[3] or match[1])
            )
            named = components[first : last + 1]
            if named and match[4] and named[-1] is not None:
                named[-1] = named[-1][: int(match[4]) + 1]
            if named and match[2] and named[0] is not None:
                named[0] = named[0][int(match[2]) :]
            strokes += named
    inked = [stroke for stroke in strokes if stroke is not None and len(stroke)]
    if not inked:
        raise InputError(f"{path}: .SEGMENT {segment.text:.40} has no ink. Correct or remove it")
    return inked
