"""A foil recording that grows by whole gestures."""

import os
from pathlib import Path

import numpy as np

from gesturec.data import recording_header, recording_rows
from gesturec.errors import InputError
from gesturec.files import write_file
from gesturec.model import FoilFrontEnd


class RecordingFile:
    """Appends to `path`. A path that will not do is refused before anyone draws."""

    def __init__(self, path: Path, foil: FoilFrontEnd, label: str, user: str) -> None:
        self.path, self._label, self._user = path, label, user
        header = recording_header(foil)
        if path.suffix.lower() == ".gz":
            raise InputError(f"cannot add to {path} as it grows: record to .csv, and gzip it later")
        if not path.exists() or not path.stat().st_size:
            write_file(path, header)
        with path.open("r+b") as file:
            last = file.readline(2 * len(header))
            if last.decode("utf-8-sig", "replace").strip() != header.strip():
                raise InputError(
                    f"{path} exists, and its columns are not those that record writes for a "
                    f"{foil.columns}x{foil.rows} foil: choose another file"
                )
            self._scans = 0
            for line in file:
                self._scans, last = self._scans + 1, line
        self._unended = "" if last.endswith(b"\n") else "\n"

    def append(self, scans: np.ndarray) -> None:
        """On return the scans are on the disk; on failure the file is as it was."""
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
