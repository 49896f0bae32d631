"""`gesturec import`."""

from pathlib import Path
from typing import Annotated, Literal, Unpack

from typer import Argument, Option

from gesturec.board import DEFAULT_BOARD
from gesturec.cli import options
from gesturec.cli.deployment_options import deployment_options
from gesturec.cli.printing import print_facts, print_json
from gesturec.deployment import DeploymentOptions

_NUMBERS = {
    "kept": "the file's own int8 weights and scales",
    "rerounded": "the file's own scales; some weights or factors were rounded again to fit int8",
}


@deployment_options(without=("board", "backend", "cc", "cmsis_nn"))
def command(
    file: Annotated[Path, Argument(metavar="FILE", help="An ONNX, Keras or TFLite model.")],
    output: options.OutputFile,
    data: Annotated[
        Path | None,
        Option("--data", metavar="DATA", help="Typical inputs; strokes add the foil's front end."),
    ] = None,
    quantization: Annotated[
        Literal["power-of-two", "linear"] | None,
        Option(help="For a float model; power-of-two unless linear measures clearly closer."),
    ] = None,
    foil: options.Foil = "9x13",
    fits: Annotated[
        str | None,
        Option(
            "--board",
            metavar="NAME",
            help="The board it must fit; else any built-in microcontroller.",
        ),
    ] = None,
    json: options.Json = False,
    **deployment: Unpack[DeploymentOptions],
) -> None:
    """Bring in an ONNX, Keras or TFLite model."""
    from gesturec.commands.import_model import import_model

    if fits:
        deployment["board"] = fits
    result = import_model(
        file, output, data=data, quantization=quantization, foil=foil, **deployment
    )
    if json:
        print_json(result)
        return
    cost, loss = result.estimate, result.loss
    facts: list[tuple[str, object]] = [
        ("Model", result.model),
        ("Input", " x ".join(map(str, result.input_shape))),
        ("Layers", " ".join(result.layers)),
        (
            "Outputs",
            f"{result.outputs}, for {len(result.classes) or 'no'} classes",
        ),
        ("Numbers", _NUMBERS.get(result.numbers, f"calibrated, {result.quantization} int8")),
    ]
    if loss:
        floor = "" if loss.floor is None else f"; scores below {loss.floor:.3g} may saturate"
        facts.append(("Loss", f"{loss.relative_error:.2%} RMS error against float{floor}"))
        if result.classes:
            facts.append(("Same class", f"{loss.agreement:.2%} of {loss.inputs:,} inputs"))
    needed = "" if fits or result.board == DEFAULT_BOARD else f" (pass --board {result.board})"
    facts += [
        ("Board", result.board + needed),
        ("Estimated flash", f"{cost.flash_bytes:,} bytes"),
        ("Estimated RAM", f"{cost.ram_bytes:,} bytes"),
        ("Estimated latency", f"{cost.latency_ms:.3g} ms"),
    ]
    print_facts(facts)
