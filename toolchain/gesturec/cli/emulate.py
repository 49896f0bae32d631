"""`gesturec emulate`."""

import sys
from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

from gesturec.cli import options
from gesturec.cli.deployment_options import deployment_options
from gesturec.cli.printing import print_facts, print_json
from gesturec.deployment import DeploymentOptions

_FIRMWARE_HELP = "A model, a run folder, an .elf file, or a folder from `build`."


@deployment_options()
def command(
    firmware: Annotated[Path, Argument(metavar="MODEL", help=_FIRMWARE_HELP)],
    play: Annotated[
        Path | None, Option(metavar="DATA", help="A foil recording, or strokes, for the ADC.")
    ] = None,
    loop: Annotated[bool, Option("--loop", help="Play it again and again.")] = False,
    tcp_port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="Loopback port; 0 takes a free one.")
    ] = 0,
    seconds: Annotated[
        float | None, Option(min=0, metavar="S", help="Stop after this long, not at Ctrl-C.")
    ] = None,
    json: options.Json = False,
    **deployment: Unpack[DeploymentOptions],
) -> None:
    """Serve the emulated board as a serial port."""
    from gesturec.commands.emulate import Emulation, emulate

    def announce(emulation: Emulation) -> None:
        if json:
            print_json(emulation)
        else:
            ports = [("Port", port) for port in (emulation.url, emulation.pty) if port]
            print_facts([("Device", emulation.device), *ports])
        sys.stdout.flush()

    emulate(
        firmware,
        play=play,
        loop=loop,
        tcp_port=tcp_port,
        seconds=seconds,
        ready=announce,
        **deployment,
    )
