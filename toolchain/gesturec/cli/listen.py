from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gesturec.cli.options import Json, ModelPath
from gesturec.cli.printing import print_json

if TYPE_CHECKING:
    from gesturec.commands.listen import Gesture


def command(
    model: ModelPath,
    wav: Annotated[
        Path | None, Argument(metavar="[WAV]", help="A long recording; else the microphone.")
    ] = None,
    seconds: Annotated[float | None, Option(help="Stop after this long.")] = None,
    tone: Annotated[
        int | None, Option(metavar="HZ", help="The tone, if it is not the model's.")
    ] = None,
    device: Annotated[
        str | None, Option(metavar="NAME", help="Sound card, by number or part of its name.")
    ] = None,
    volume: Annotated[float, Option(help="The tone's amplitude, up to 1.")] = 0.2,
    json: Json = False,
) -> None:
    """Play the tone and name gestures live, or name those in a long WAV file."""
    from gesturec.commands.listen import listen

    def show(gesture: "Gesture") -> None:
        if not json:
            print(f"{gesture.start:8.2f} {gesture.end:8.2f}  {gesture.name or '?'}", flush=True)

    card = int(device) if device and device.isdecimal() else device
    result = listen(
        model, wav, seconds=seconds, tone=tone, device=card, volume=volume, on_gesture=show
    )
    if json:
        print_json(result)
