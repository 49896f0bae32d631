from pathlib import Path
from typing import Annotated

from typer import Option

from gesturec.board import DEFAULT_BOARD
from gesturec.cli import options
from gesturec.cli.printing import print_json, print_table
from gesturec.progress import note


def command(
    model: options.ModelPath,
    data: options.Data,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="MODEL", help="Model file to write.")
    ] = None,
    port: options.Port = None,
    tone: Annotated[
        int | None, Option(metavar="HZ", help="The examples' tone, if it is not the model's.")
    ] = None,
    rate: Annotated[
        int | None, Option(metavar="HZ", help="The chip's sample rate, if it is not the model's.")
    ] = None,
    refine: Annotated[
        bool, Option("--refine", help="Add the examples to the board's gestures of their names.")
    ] = False,
    no_adapt: Annotated[
        bool, Option("--no-adapt", help="Leave a sound encoder's weights as they are.")
    ] = False,
    board: options.Board = DEFAULT_BOARD,
    json: options.Json = False,
) -> None:
    """Teach new gestures from a few examples each, to a model file or to a board."""
    from gesturec.commands.enroll import enroll

    result = enroll(
        model,
        data,
        output,
        port=port,
        tone=tone,
        rate=rate,
        refine=refine,
        no_adapt=no_adapt,
        board=board,
    )
    if result.confused:
        note(f"Examples of {', '.join(result.confused)} look like another gesture: check them.")
    if json:
        print_json(result)
        return
    rows = [(name, str(result.examples.get(name, "kept"))) for name in result.classes]
    print_table([("gesture", "examples"), *rows])
