"""Classes and prototypes as JSON in a foreign file, whose format has no operators for them."""

import json
from dataclasses import asdict

import numpy as np

from gesturec.model import Classifier, records
from gesturec.model.checks import require

KEY = "gesturec.classifier"

_VERSION = 1
_ARRAY_TYPES = {"prototypes": np.int8, "max_distances": np.int32}


def describe(classifier: Classifier) -> str:
    return json.dumps({"version": _VERSION, **asdict(classifier)}, default=np.ndarray.tolist)


def parse(text: str | bytes) -> Classifier:
    fields = json.loads(text)
    require(fields.pop("version") == _VERSION, f"its {KEY} has a newer format: upgrade gesturec")
    arrays = {
        name: np.array(fields[name], kind)
        for name, kind in _ARRAY_TYPES.items()
        if fields[name] is not None
    }
    stored = {**fields, "type": "Classifier", **{name: name for name in arrays}}
    classifier: Classifier = records.decode(Classifier, stored, arrays)
    return classifier
