"""Show the gestures that a board recognises, as they happen."""

from collections.abc import Callable
from dataclasses import dataclass

from gesturec.board import DEFAULT_BOARD, Board
from gesturec.files import PathLike
from gesturec.link.connection import Port, connect
from gesturec.link.live import LiveGesture, Restarted, Unreported, listen, stop_on_ctrl_c
from gesturec.link.protocol import Identity
from gesturec.progress import note


@dataclass(frozen=True)
class Monitored:
    device: str
    gestures: list[LiveGesture]
    interrupted: bool


def monitor(
    *,
    port: Port,
    count: int | None = None,
    board: Board | PathLike = DEFAULT_BOARD,
    show: Callable[[LiveGesture, Identity], None] = lambda gesture, identity: None,
) -> Monitored:
    """Call `show` for each gesture, until there have been `count` or Ctrl-C is pressed."""
    gestures: list[LiveGesture] = []
    with connect(port, board) as connection, stop_on_ctrl_c() as stop:
        note(f"Connected to the {connection.identity.device}. Draw on the foil; Ctrl-C stops.")
        for event in listen(connection, stop, scans=False):
            if isinstance(event, LiveGesture):
                gestures.append(event)
                show(event, connection.identity)
            elif isinstance(event, Unreported):
                note(f"Results lost on the line: {event.count}")
            elif isinstance(event, Restarted):
                note("The board has reset")
            if len(gestures) == count:
                break
    return Monitored(connection.identity.device, gestures, stop.is_set())
