"""`gesturec build`."""

from typing import Unpack

from gesturec.cli import options
from gesturec.cli.deployment_options import deployment_options
from gesturec.cli.printing import print_facts, print_json
from gesturec.deployment import DeploymentOptions


@deployment_options()
def command(
    model: options.ModelPath,
    output: options.OutputFolder,
    json: options.Json = False,
    **deployment: Unpack[DeploymentOptions],
) -> None:
    """Build the full firmware: .elf, .bin, .hex and .srec."""
    from gesturec.commands.build import build

    result = build(model, output, **deployment)
    if json:
        print_json(result)
        return
    print_facts(
        [
            ("Board", result.board),
            ("Folder", output),
            ("Files", " ".join(path.name for path in result.files)),
            ("Flash", f"{result.flash_bytes:,} bytes"),
            ("RAM", f"{result.ram_bytes:,} bytes, and the stack"),
        ]
    )
