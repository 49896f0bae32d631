"""`gesturec record`."""

from typing import Annotated

from typer import Exit, Option

from gesturec.board import DEFAULT_BOARD
from gesturec.cli import board_options, options
from gesturec.cli.printing import print_facts, print_json


def command(
    output: options.OutputFile,
    port: board_options.Port,
    label: Annotated[str, Option(metavar="TEXT", help="What is being drawn.")] = "",
    user: Annotated[str, Option(metavar="TEXT", help="Who is drawing.")] = "",
    count: board_options.Count = None,
    board: options.Board = DEFAULT_BOARD,
    json: options.Json = False,
) -> None:
    """Add raw gestures from a board to a CSV file."""
    from gesturec.commands.record import record

    result = record(output, port=port, label=label, user=user, count=count, board=board)
    if json:
        print_json(result)
    else:
        print_facts(
            [
                ("File", result.file),
                ("Gestures", result.gestures),
                ("Lost scans", result.lost_scans),
            ]
        )
    if result.interrupted:
        raise Exit(board_options.INTERRUPTED_STATUS)
