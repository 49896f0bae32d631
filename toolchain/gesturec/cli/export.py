"""`gesturec export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from gesturec.cli import options
from gesturec.cli.printing import print_facts, print_json


def command(
    model: options.ModelPath,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="A name ending in .onnx or .tflite.")
    ],
    json: options.Json = False,
) -> None:
    """Write the int8 network as ONNX or TFLite."""
    from gesturec.commands.export import export

    result = export(model, output)
    if json:
        print_json(result)
        return
    source, last = (
        f"int8, scale {form.scale:.6g}, zero point {form.zero_point}"
        for form in (result.input, result.output)
    )
    shape = " x ".join(map(str, result.input_shape))
    print_facts(
        [
            ("File", result.file),
            ("Input", f"{shape}, {'float32' if result.format == 'onnx' else source}"),
            ("Output", last),
        ]
    )
