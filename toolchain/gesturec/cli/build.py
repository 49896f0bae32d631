"""`gesturec build`."""

from gesturec.board import DEFAULT_BOARD
from gesturec.cli import options
from gesturec.cli.printing import print_facts, print_json


def command(
    model: options.ModelPath,
    output: options.OutputFolder,
    board: options.Board = DEFAULT_BOARD,
    backend: options.Backend = "fused",
    cc: options.Compiler = None,
    cmsis_nn: options.CmsisNn = None,
    max_flash: options.MaxFlash = None,
    max_weights: options.MaxWeights = None,
    max_ram: options.MaxRam = None,
    max_latency: options.MaxLatency = None,
    json: options.Json = False,
) -> None:
    """Build the full firmware: .elf, .bin, .hex and .srec."""
    from gesturec.commands.build import build

    result = build(
        model,
        output,
        board=board,
        backend=backend,
        cc=cc,
        cmsis_nn=cmsis_nn,
        max_flash=max_flash,
        max_weights=max_weights,
        max_ram=max_ram,
        max_latency=max_latency,
    )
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
