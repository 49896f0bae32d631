"""`gesturec monitor`."""

from typing import TYPE_CHECKING

from typer import Exit

from gesturec.board import DEFAULT_BOARD
from gesturec.cli import board_options, options
from gesturec.cli.printing import print_json

if TYPE_CHECKING:
    from gesturec.link.live import LiveGesture
    from gesturec.link.protocol import Identity


def command(
    port: board_options.Port,
    count: board_options.Count = None,
    board: options.Board = DEFAULT_BOARD,
    json: options.Json = False,
) -> None:
    """Draw each live gesture and its class."""
    from gesturec.commands.monitor import monitor

    if json:
        result = monitor(port=port, count=count, board=board)
        print_json(result)
    else:
        result = monitor(port=port, count=count, board=board, show=_draw)
    if result.interrupted:
        raise Exit(board_options.INTERRUPTED_STATUS)


def _draw(gesture: "LiveGesture", identity: "Identity") -> None:
    lines = ["".join("##" if ink else " ." for ink in row) for row in gesture.image]
    lines[0] += f"   {'(unknown)' if gesture.name is None else gesture.name}"
    lines[1] += f"   {1000 * gesture.cycles / identity.clock_hz:.3g} ms"
    lines[1] += " (modelled)" if identity.emulated else ""
    print("\n".join(lines), end="\n\n", flush=True)
