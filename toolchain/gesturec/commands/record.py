"""Save a board's raw gestures as a foil recording."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gesturec.board import DEFAULT_BOARD, Board
from gesturec.errors import MissingTool
from gesturec.files import PathLike
from gesturec.link.connection import Port, connect
from gesturec.link.live import Scans, listen, stop_on_ctrl_c
from gesturec.link.recording_file import RecordingFile
from gesturec.model import FoilFrontEnd
from gesturec.model.foil_settings import SCAN_RATE
from gesturec.progress import note

# Of a long pause only the end is kept, which is ample for the baselines to settle.
_MOST_SCANS_A_GESTURE = 60 * SCAN_RATE


@dataclass(frozen=True)
class Recorded:
    file: Path
    gestures: int
    lost_scans: int
    interrupted: bool


def record(
    output: PathLike,
    *,
    port: Port,
    label: str = "",
    user: str = "",
    count: int | None = None,
    board: Board | PathLike = DEFAULT_BOARD,
) -> Recorded:
    """Add each gesture to `output` as it ends, until there are `count` or Ctrl-C is pressed."""
    pending: deque[np.ndarray] = deque(maxlen=_MOST_SCANS_A_GESTURE)
    saved, lost, continues = 0, 0, False
    with connect(port, board) as connection, stop_on_ctrl_c() as stop:
        identity = connection.identity
        events = listen(connection, stop, scans=True)
        foil = FoilFrontEnd(identity.foil_columns, identity.foil_rows)
        file = RecordingFile(Path(output), foil, label, user)
        note(f"Recording from the {identity.device}. Draw on the foil; Ctrl-C stops.")
        try:
            for event in events:
                if not isinstance(event, Scans):
                    pending.clear()
                    continues = False
                    note("The board has reset: draw the last gesture again if it was not saved")
                    continue
                pending.extend(event.counts)
                lost += event.lost
                if event.ended:
                    file.append(np.array(pending), continues)
                    continues = True
                    pending.clear()
                    saved += event.ended
                    note(f"Saved gesture {saved}")
                if count is not None and saved >= count:
                    break
        except MissingTool as error:
            raise MissingTool(f"{error}. Gestures saved in {file.path}: {saved}") from error
    return Recorded(file.path, saved, lost, stop.is_set())
