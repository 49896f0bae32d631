from gesturec.cli.options import Data, Json, ModelPath
from gesturec.cli.printing import fraction, print_json, print_table


def command(model: ModelPath, data: Data, json: Json = False) -> None:
    """Score the float and the int8 model on labelled gestures."""
    from gesturec.commands.evaluate import evaluate

    result = evaluate(model, data)
    if json:
        print_json(result)
        return
    accuracy = "Accuracy (best pairing)" if result.matched else "Accuracy"
    print_table(
        [
            [f"{result.gestures:,} gestures", *result.v_measure],
            ["V-measure", *map(fraction, result.v_measure.values())],
            [accuracy, *map(fraction, result.accuracy.values())],
            ["Rejected", "", f"{result.rejected_share:.1%}"],
        ]
    )
