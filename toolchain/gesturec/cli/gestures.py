"""`gesturec gestures`."""

from typing import Annotated

from typer import Option

from gesturec.board import DEFAULT_BOARD
from gesturec.cli import board_options, options
from gesturec.cli.printing import print_json, print_table


def command(
    port: board_options.Port,
    delete: Annotated[
        list[str] | None, Option(metavar="NAME", help="Delete this gesture; may be repeated.")
    ] = None,
    clear: Annotated[
        bool, Option("--clear", help="Delete every gesture, also those of another model.")
    ] = False,
    follow: Annotated[
        bool | None,
        Option("--follow/--no-follow", help="Whether prototypes follow the user's drift."),
    ] = None,
    board: options.Board = DEFAULT_BOARD,
    json: options.Json = False,
) -> None:
    """List or delete the gestures enrolled on a board."""
    from gesturec.commands.gestures import gestures

    stored = gestures(port=port, delete=delete or (), clear=clear, follow=follow, board=board)
    if json:
        print_json(stored)
        return
    rows = [(one.name, str(one.examples), f"{one.max_distance:,}") for one in stored.gestures]
    if rows:
        print_table([("Gesture", "Examples", "Distance limit"), *rows])
    print(
        f"{len(rows)} of {stored.capacity} places are taken. "
        f"Drift following is {'on' if stored.following else 'off'}."
    )
