"""Options of the commands that cannot work without a board."""

from typing import Annotated

from typer import Option

INTERRUPTED_STATUS = 130

Port = Annotated[
    str, Option("--port", metavar="PORT", help="Serial port or pyserial URL of the board.")
]
Count = Annotated[
    int | None, Option(metavar="N", min=1, help="Stop after so many gestures, not at Ctrl-C.")
]
