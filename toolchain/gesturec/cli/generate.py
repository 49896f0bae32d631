"""`gesturec generate`."""

from typing import Annotated

from typer import Option

from gesturec.board import DEFAULT_BOARD
from gesturec.cli import options
from gesturec.cli.printing import print_facts, print_json


def command(
    model: options.ModelPath,
    output: options.OutputFolder,
    name: Annotated[
        str, Option("--name", metavar="NAME", help="Prefix of the files and of every C name.")
    ] = "gesture",
    board: options.Board = DEFAULT_BOARD,
    backend: options.Backend = "fused",
    cmsis_nn: options.CmsisNn = None,
    max_flash: options.MaxFlash = None,
    max_weights: options.MaxWeights = None,
    max_ram: options.MaxRam = None,
    max_latency: options.MaxLatency = None,
    json: options.Json = False,
) -> None:
    """Write C sources for your own firmware."""
    from gesturec.commands.generate import generate

    result = generate(
        model,
        output,
        name=name,
        board=board,
        backend=backend,
        cmsis_nn=cmsis_nn,
        max_flash=max_flash,
        max_weights=max_weights,
        max_ram=max_ram,
        max_latency=max_latency,
    )
    if json:
        print_json(result)
        return
    cost = result.estimate
    print_facts(
        [
            ("Folder", output),
            ("Files", " ".join(path.name for path in result.files)),
            ("Work buffer", f"{result.work_bytes:,} bytes"),
            ("Estimated flash", f"{cost.flash_bytes:,} bytes"),
            ("Estimated latency", f"{cost.latency_ms:.3g} ms"),
        ]
    )
