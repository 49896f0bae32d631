"""List or delete the gestures that are enrolled on a board."""

from collections.abc import Sequence

from gesturec.board import DEFAULT_BOARD, Board
from gesturec.files import PathLike
from gesturec.link.connection import Port, connect
from gesturec.link.enrolment import RemoteStore, Stored


def gestures(
    *,
    port: Port,
    delete: Sequence[str] = (),
    clear: bool = False,
    follow: bool | None = None,
    board: Board | PathLike = DEFAULT_BOARD,
) -> Stored:
    """Make the changes, all or none, and return what the board then holds.

    `clear` deletes every gesture, also another model's. `follow` sets whether prototypes follow
    the user's drift.
    """
    with connect(port, board) as connection:
        store = RemoteStore(connection)
        if delete or clear or follow is not None:
            store.edit(delete, clear, follow)
        return store.read()
