"""Readers, front ends, simulators and splits."""

from gesturec.data.dataset import Dataset, Recording
from gesturec.data.handwriting import simulate_strokes
from gesturec.data.raster import draw
from gesturec.data.reading import DataSource, front_end_for, parse_foil, read
from gesturec.data.splits import split
from gesturec.data.stroke_csv import stroke_csv
from gesturec.data.strokes import Strokes

__all__ = [
    "DataSource",
    "Dataset",
    "Recording",
    "Strokes",
    "draw",
    "front_end_for",
    "parse_foil",
    "read",
    "simulate_strokes",
    "split",
    "stroke_csv",
]
