"""`gesturec flash`."""

from pathlib import Path
from typing import Annotated, Literal, Unpack

from typer import Argument, Option

from gesturec.cli import options
from gesturec.cli.deployment_options import deployment_options
from gesturec.cli.printing import print_facts, print_json
from gesturec.deployment import DeploymentOptions

_FIRMWARE_HELP = "An .elf, .bin, .hex or .srec file, a folder from `build`, or a model to build."


@deployment_options()
def command(
    firmware: Annotated[Path, Argument(metavar="FIRMWARE", help=_FIRMWARE_HELP)],
    via: Annotated[
        Literal["opensda", "jlink", "probe-rs", "pyocd"] | None,
        Option(help="The route; by default the first of these that is there."),
    ] = None,
    drive: Annotated[Path | None, Option(metavar="DIR", help="The board's OpenSDA drive.")] = None,
    probe: Annotated[str | None, Option(metavar="ID", help="Which probe, of several.")] = None,
    json: options.Json = False,
    **deployment: Unpack[DeploymentOptions],
) -> None:
    """Program a board. Refuses an image that could lock the part."""
    from gesturec.commands.flash import flash

    result = flash(firmware, via=via, drive=drive, probe=probe, **deployment)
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
