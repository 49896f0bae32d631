"""`gesturec flash`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from gesturec.board import DEFAULT_BOARD
from gesturec.cli import options
from gesturec.cli.printing import print_facts, print_json

_FIRMWARE_HELP = "An .elf, .bin, .hex or .srec file, a folder from `build`, or a model to build."


def command(
    firmware: Annotated[Path, Argument(metavar="FIRMWARE", help=_FIRMWARE_HELP)],
    via: Annotated[
        Literal["opensda", "jlink", "probe-rs", "pyocd"] | None,
        Option(help="The route; by default the first of these that is there."),
    ] = None,
    drive: Annotated[Path | None, Option(metavar="DIR", help="The board's OpenSDA drive.")] = None,
    probe: Annotated[str | None, Option(metavar="ID", help="Which probe, of several.")] = None,
    board: options.Board = DEFAULT_BOARD,
    backend: options.Backend = "fused",
    cc: options.Compiler = None,
    cmsis_nn: options.CmsisNn = None,
    json: options.Json = False,
) -> None:
    """Program a board. Refuses an image that could lock the part."""
    from gesturec.commands.flash import flash

    result = flash(
        firmware,
        via=via,
        drive=drive,
        probe=probe,
        board=board,
        backend=backend,
        cc=cc,
        cmsis_nn=cmsis_nn,
    )
    if json:
        print_json(result)
        return
    outcome = "written" if result.confirmed else "copied; the drive does not say if they arrived"
    print_facts(
        [
            ("Board", result.board),
            ("Through", result.through),
            ("Image", f"{result.flash_bytes:,} bytes {outcome}"),
            ("Next", "gesturec verify MODEL --port PORT"),
        ]
    )
