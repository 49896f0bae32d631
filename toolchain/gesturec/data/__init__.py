"""Readers, front ends, simulators and splits."""

from gesturec.data.dataset import Dataset, Recording
from gesturec.data.foil_simulator import simulate_recording, simulate_scans
from gesturec.data.handwriting import simulate_strokes
from gesturec.data.raster import draw
from gesturec.data.reading import DataSource, front_end_for, parse_foil, read, read_for
from gesturec.data.recordings import recording_csv, recording_header, recording_rows
from gesturec.data.splits import split
from gesturec.data.stroke_csv import stroke_csv
from gesturec.data.strokes import Strokes
from gesturec.data.tables import csv_text
from gesturec.data.tracking import Trace, trace

__all__ = [
    "DataSource",
    "Dataset",
    "Recording",
    "Strokes",
    "Trace",
    "csv_text",
    "draw",
    "front_end_for",
    "parse_foil",
    "read",
    "read_for",
    "recording_csv",
    "recording_header",
    "recording_rows",
    "simulate_recording",
    "simulate_scans",
    "simulate_strokes",
    "split",
    "stroke_csv",
    "trace",
]
