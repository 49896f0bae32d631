"""Score a model on labelled gestures, in float beside int8."""

from dataclasses import dataclass

from gesturec import scoring
from gesturec.data import DataSource, read_for
from gesturec.model import ModelSource, load


@dataclass(frozen=True)
class Evaluation:
    """`v_measure` and `accuracy` have the keys `float` and `int8`, and are taken without rejection.

    `float` is None for a model that was imported as int8. `matched` says that accuracy pairs
    classes with labels one to one, because the classes do not carry the labels' names.
    """

    gestures: int
    v_measure: dict[str, float | None]
    accuracy: dict[str, float | None]
    rejected_share: float
    matched: bool


def evaluate(model: ModelSource, data: DataSource) -> Evaluation:
    model = load(model)
    classifier = model.classes()
    dataset, inputs = read_for(model, data)
    labels = dataset.required_labels("evaluate")
    outputs = model.network.run(model.quantize_inputs(inputs))
    answers = {
        "float": scoring.float_classes(model, inputs),
        "int8": classifier.classify(outputs, reject=False),
    }
    scores = {
        form: None if classes is None else scoring.score(classifier, classes, labels)
        for form, classes in answers.items()
    }
    return Evaluation(
        len(dataset),
        {form: score.v_measure if score else None for form, score in scores.items()},
        {form: score.accuracy if score else None for form, score in scores.items()},
        scoring.rejected_share(classifier.classify(outputs)),
        scoring.is_matched(classifier, labels),
    )
