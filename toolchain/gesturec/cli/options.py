"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

_DATA_HELP = "Strokes (CSV, UNIPEN), a foil recording, a folder of PNG or WAV files, or .npy/.npz."

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file or a run folder.")]
Data = Annotated[Path, Argument(metavar="DATA", help=_DATA_HELP)]
OptionalData = Annotated[Path | None, Argument(metavar="[DATA]", help=_DATA_HELP)]
OutputFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="Folder to write.")]
OutputFile = Annotated[Path, Option("--output", "-o", metavar="FILE", help="File to write.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="The same seed gives the same result.")]
Board = Annotated[str, Option(metavar="NAME", help="A built-in board, or a board folder.")]
Compiler = Annotated[
    Literal["gcc", "zig"] | None,
    Option("--cc", help="Cross-compiler; arm-none-eabi-gcc if it is on the PATH, else zig."),
]
CmsisNn = Annotated[
    Path | None, Option("--cmsis-nn", metavar="DIR", help="CMSIS-NN sources (version 5 to 7).")
]
Foil = Annotated[
    str,
    Option(metavar="COLUMNSxROWS", help="The foil's electrodes; in full 9x13,touch=60,lift=400ms."),
]
Port = Annotated[
    str | None, Option("--port", metavar="PORT", help="Serial port or pyserial URL of the board.")
]
Recipe = Annotated[Literal["best", "paper"], Option(help="Our method, or the paper's.")]
Quantization = Annotated[
    Literal["power-of-two", "linear"],
    Option(help="Shifts, or per-channel multipliers and zero points as in TFLite."),
]
RunOutput = Annotated[Path, Option("--output", "-o", metavar="RUN", help="The run folder.")]
Trials = Annotated[
    int | None, Option(metavar="N", help="Networks to try; a larger number extends a run.")
]
