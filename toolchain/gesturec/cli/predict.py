import csv
import sys
from typing import Annotated

from typer import Option

from gesturec.cli.options import Data, Json, ModelPath
from gesturec.cli.printing import print_json


def command(
    model: ModelPath,
    data: Data,
    no_reject: Annotated[
        bool, Option("--no-reject", help="Give the nearest class even for a scribble.")
    ] = False,
    json: Json = False,
) -> None:
    """Classify gestures with the bit-exact simulator, as CSV."""
    from gesturec.commands.predict import predict
    from gesturec.data import csv_text

    result = predict(model, data, no_reject=no_reject)
    if json:
        print_json(result)
        return
    samples, table = map(csv_text, result.samples), csv.writer(sys.stdout, lineterminator="\n")
    if result.classes:
        table.writerow(["sample", "prediction", "rejected"])
        for sample, name in zip(samples, result.predictions, strict=True):
            table.writerow([sample, "unknown", 1] if name is None else [sample, csv_text(name), 0])
    else:
        table.writerow(["sample", *(f"output{n}" for n in range(result.outputs.shape[1]))])
        for sample, outputs in zip(samples, result.outputs.tolist(), strict=True):
            table.writerow([sample, *outputs])
