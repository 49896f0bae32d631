from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from gesturec.cli import options
from gesturec.cli.printing import print_facts, print_json


def command(
    output: options.OutputFile,
    data: options.OptionalData = None,
    recipe: options.Recipe = "best",
    tone: Annotated[
        int | None,
        Option(metavar="HZ", help="For sound: the tone, as 19000. WAV files tell their own."),
    ] = None,
    rate: Annotated[
        int | None, Option(metavar="HZ", help="The chip's sample rate; else the files' or 44100.")
    ] = None,
    foil: options.Foil = "9x13",
    seed: options.Seed = 0,
    effort: Annotated[float, Option(help="Scales the length of training.")] = 1.0,
    depth: Annotated[int, Option(help="Paper recipe: ResNet-10, -18 or -34.")] = 18,
    picture_size: Annotated[int, Option(help="Paper recipe: side of the ResNet's input.")] = 224,
    no_film: Annotated[bool, Option("--no-film", help="Paper recipe: no adaptation.")] = False,
    metric: Annotated[Literal["l1", "l2"], Option(help="Paper recipe: the distance.")] = "l1",
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="Paper recipe: start from these, not a download.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Train an encoder for `enroll`, on strokes or sound; without DATA, on simulated gestures."""
    from gesturec.commands.pretrain import pretrain

    result = pretrain(
        data,
        output,
        recipe=recipe,
        tone=tone,
        rate=rate,
        foil=foil,
        seed=seed,
        effort=effort,
        depth=depth,
        picture_size=picture_size,
        no_film=no_film,
        metric=metric,
        weights=weights,
    )
    if json:
        print_json(result)
        return
    print_facts(
        [
            ("Model", result.model),
            ("Input", f"sound at {result.tone_hz} Hz" if result.tone_hz else "strokes"),
            ("Real gestures", f"{result.gestures:,}"),
            ("Weights", f"{result.weight_bytes:,} bytes"),
            ("Next", f"gesturec enroll {result.model} EXAMPLES -o MODEL"),
        ]
    )
