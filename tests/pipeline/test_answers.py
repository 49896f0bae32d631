"""predict, evaluate and label, on a model whose answers can be worked out by hand."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import gesturec
from gesturec import InputError
from gesturec.data import Dataset
from gesturec.model import (
    ArrayFrontEnd,
    Classifier,
    Model,
    Network,
    Quantization,
    Reference,
    Reshape,
    load,
    save,
)
from support.programs import gesturec as command
from support.programs import gesturec_json

IDENTITY = Network((1, 1, 1), [Reshape(shape=(1, 1, 1))], Quantization())
CLUSTERS = Classifier(
    ("0", "1", "2"),
    np.array([[0], [10], [20]], np.int8),
    max_distances=np.full(3, 16, np.int32),
    numbered=True,
)
MODEL = Model(
    ArrayFrontEnd((1,)),
    IDENTITY,
    CLUSTERS,
    Reference(replace(IDENTITY, input=None), np.array([[0.0], [10.0], [20.0]], np.float32)),
)


def examples(values, labels=None):
    arrays = np.array(values, np.float32)[:, None]
    return Dataset(arrays=arrays, labels=None if labels is None else tuple(labels))


def test_predict_rejects_far_gestures_unless_told_not_to(tmp_path):
    np.save(tmp_path / "x.npy", examples([19, 99, 1]).arrays)
    model = save(MODEL, tmp_path / "model")
    result = gesturec_json("predict", model, tmp_path / "x.npy")
    assert (result["predictions"], result["outputs"]) == (["2", None, "0"], [[19], [99], [1]])
    assert gesturec.predict(model, tmp_path / "x.npy", no_reject=True).predictions[1] == "2"


def test_names_stay_text_in_the_csv(tmp_path):
    np.save(tmp_path / "x.npy", examples([0, 10, 20, 99]).arrays)
    model = save(MODEL, tmp_path / "model")
    command("label", model, "0==1+1", '1=a,"b"\nc', "2=unknown", "-o", model)
    printed = command("predict", model, tmp_path / "x.npy").stdout
    assert list(csv.reader(printed.splitlines(keepends=True))) == [
        ["sample", "prediction", "rejected"],
        ["0", "'=1+1", "0"],
        ["1", 'a,"b"\nc', "0"],
        ["2", "unknown", "0"],
        ["3", "unknown", "1"],
    ]


def test_cluster_numbers_are_paired_with_labels_even_when_they_look_alike():
    # 5.2 is nearer to 10 in float; as the integer 5 it ties, and goes to the first prototype.
    result = gesturec.evaluate(MODEL, examples([0, 5.2, 10, 20, 99], "12200"))
    assert result.accuracy == {"float": 1.0, "int8": 0.8}
    assert result.v_measure["float"] == pytest.approx(1) and result.v_measure["int8"] < 0.8
    assert (result.matched, result.rejected_share) == (True, 0.4)


def test_named_classes_are_scored_by_name(tmp_path):
    named = gesturec.label(MODEL, {0: "a", 1: "A", 2: "null"}, tmp_path / "model").model
    result = gesturec.evaluate(named, examples([0, 10, 20, 20], ["A", "a", "null", "null"]))
    assert (result.accuracy["int8"], result.matched) == (0.5, False)


@pytest.mark.parametrize(
    ("values", "labels", "clusters"),
    [
        ([0, 1, 2, 9, 21], "aabbc", ["a", "b", "c"]),
        ([0, 4, 20], "abc", ["a", "b", "c"]),  # b's only example strayed into a's cluster
        ([0, 10, 20], "aba", ["a", "b", "a"]),
        ([0], "1", ["1", "cluster 1", "2"]),
    ],
)
def test_examples_name_their_clusters(tmp_path, values, labels, clusters):
    result = gesturec.label(MODEL, examples(values, labels), tmp_path / "model")
    assert result.clusters == clusters
    assert gesturec.predict(result.model, examples([0, 10, 20])).predictions == clusters
    assert list(load(result.model).classifier.names) == result.classes == [*dict.fromkeys(clusters)]


def test_wrong_requests_name_their_remedy(tmp_path):
    with pytest.raises(InputError, match="use 0 to 2"):
        gesturec.label(MODEL, {3: "a"}, tmp_path / "model")
    with pytest.raises(InputError, match="label"):
        gesturec.evaluate(MODEL, examples([0]))
    with pytest.raises(InputError, match="enroll"):
        gesturec.evaluate(replace(MODEL, classifier=None), examples([0], "a"))
    assert not list(tmp_path.iterdir())


def test_an_enrolled_digit_does_not_replace_the_cluster_of_that_number():
    from gesturec.learn.fewshot.enrolment import with_gestures

    enrolled = with_gestures(MODEL, {"1": np.full((1, 1, 1, 1), 50, np.float32)})
    assert gesturec.predict(enrolled, examples([10, 50])).predictions == ["cluster 1", "1"]
