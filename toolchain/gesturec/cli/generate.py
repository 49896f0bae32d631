"""`gesturec generate`."""

from typing import Annotated, Unpack

from typer import Option

from gesturec.cli import options
from gesturec.cli.deployment_options import deployment_options
from gesturec.cli.printing import print_facts, print_json
from gesturec.deployment import DeploymentOptions


@deployment_options()
def command(
    model: options.ModelPath,
    output: options.OutputFolder,
    name: Annotated[
        str, Option("--name", metavar="NAME", help="Prefix of the files and of every C name.")
    ] = "gesture",
    store: Annotated[
        bool, Option("--store", help="Add the gesture store, to enrol gestures on the chip.")
    ] = False,
    json: options.Json = False,
    **deployment: Unpack[DeploymentOptions],
) -> None:
    """Write C sources for your own firmware."""
    from gesturec.commands.generate import generate

    result = generate(model, output, name=name, store=store, **deployment)
    if json:
        print_json(result)
        return
    cost = result.estimate
    print_facts(
        [
            ("Folder", output),
            ("Files", " ".join(path.relative_to(output).as_posix() for path in result.files)),
            ("Work buffer", f"{result.work_bytes:,} bytes"),
            ("Estimated flash", f"{cost.flash_bytes:,} bytes"),
            ("Estimated latency", f"{cost.latency_ms:.3g} ms"),
        ]
    )
