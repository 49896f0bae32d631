"""A foil recording that grows by whole gestures."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from gesturec.data import recording_header, recording_rows, trace
from gesturec.data.scan_levels import measure_levels
from gesturec.errors import InputError
from gesturec.files import write_file
from gesturec.model import FoilFrontEnd


class RecordingFile:
    """Appends to `path`. A path that will not do is refused before anyone draws."""

    def __init__(self, path: Path, foil: FoilFrontEnd, label: str, user: str) -> None:
        self.path, self._foil, self._label, self._user = path, foil, label, user
        header = recording_header(foil)
        if path.suffix.lower() == ".gz":
            raise InputError(f"cannot add to {path} as it grows: record to .csv, and gzip it later")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file: name a .csv file to record into")
        if not path.exists() or not path.stat().st_size:
            write_file(path, header)
        with path.open("r+b") as file:
            first = file.readline(2 * len(header))
            if first.decode("utf-8-sig", "replace").strip() != header.strip():
                raise InputError(
                    f"{path} exists, and its columns are not those that record writes for a "
                    f"{foil.columns}x{foil.rows} foil: choose another file"
                )
            file.seek(-1, os.SEEK_END)
            self._unended = "" if file.read() == b"\n" else "\n"
        self._scans = 0

    def append(self, scans: np.ndarray, continues: bool) -> None:
        """Add scans that end with a gesture, and either continue the last or begin at power-up.

        On return they are on the disk; on failure the file is as it was.
        """
        if not continues:
            scans = scans[_end_of_opening_touch(scans, self._foil) :]
            self._scans = 0  # a clock that starts again tells readers that levels may differ
        rows = self._unended + recording_rows(scans, self._scans, self._label, self._user)
        size = self.path.stat().st_size
        try:
            with self.path.open("ab") as file:
                file.write(rows.encode())
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            os.truncate(self.path, size)
            raise
        self._scans, self._unended = self._scans + len(scans), ""


def _end_of_opening_touch(scans: np.ndarray, foil: FoilFrontEnd) -> int:
    """A finger that is down at the first scan is no gesture to the board, but would become one
    after the idle scans that the file already holds. The last scan stands in for those."""
    foil = replace(foil, touch_counts=measure_levels(scans, foil).threshold(foil.touch_counts))
    found = trace(np.vstack([scans[-1:], scans]), foil, flush=True)
    return int(found.ends[0]) if len(found.ends) > 1 and found.contacts[0, 0] == 1 else 0
