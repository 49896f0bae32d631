"""`pretrain` and `enroll` on touch gestures, to a file and to a board."""

import numpy as np
import pytest

import gesturec
from gesturec import InputError
from gesturec.data import Dataset, Strokes, read_for, simulate_strokes, stroke_csv
from gesturec.learn.fewshot.pairs import group
from gesturec.link.connection import connect
from gesturec.link.enrolment import RemoteStore
from gesturec.model import digest, encoder_digest, load, save
from support import programs
from support.boards import HostBoard
from support.networks import gesture_model

WRITER = simulate_strokes(90, people=1, seed=4)
KINDS = dict(sorted(next(iter(group(WRITER).values())).items()))


def examples(labels="123456789", which=slice(2)):
    return WRITER.select([index for label in labels for index in KINDS[label][which]])


def test_two_examples_teach_digits_that_training_never_saw(stroke_encoder, tmp_path):
    done = gesturec.enroll(stroke_encoder, examples(), tmp_path / "model")
    assert done.classes == list("123456789")
    assert done.examples == dict.fromkeys("123456789", 2)
    queries = examples(which=slice(2, None))
    assert (
        np.mean(np.equal(gesturec.predict(done.model, queries).predictions, queries.labels)) > 0.9
    )


def test_a_gesture_that_was_not_enrolled_is_rejected(stroke_encoder, tmp_path):
    model = gesturec.enroll(stroke_encoder, examples("17"), tmp_path / "model").model
    assert gesturec.predict(model, examples("68", slice(None))).predictions.count(None) >= 15


def test_swipes_that_differ_only_in_direction_are_told_apart(stroke_encoder, tmp_path):
    ends = {"right": (9, 1), "left": (-9, 0), "down": (1, 9), "up": (0, -9)}
    taught, asked = (
        Dataset(Strokes.of([[np.array([start, end])] for end in ends.values()]), labels=(*ends,))
        for start in ((0, 0), (0.7, 0.7))
    )
    model = gesturec.enroll(stroke_encoder, taught, tmp_path / "model").model
    assert gesturec.predict(model, asked).predictions == list(ends)


def test_enrolling_again_keeps_other_gestures_and_replaces_namesakes(stroke_encoder, tmp_path):
    path = tmp_path / "model"
    before = load(gesturec.enroll(stroke_encoder, examples("123"), path).model).classifier
    assert gesturec.enroll(path, examples("34", slice(2, 4)), path).classes == list("1234")
    after = load(path)
    assert encoder_digest(after) == encoder_digest(stroke_encoder)
    assert (after.classifier.prototypes[:2] == before.prototypes[:2]).all()
    assert (after.classifier.prototypes[2] != before.prototypes[2]).any()
    assert len(after.reference.prototypes) == 4


def test_a_clustering_model_takes_new_gestures_beside_its_own(tmp_path):
    named = Dataset(examples("8", slice(1)).strokes, labels=("loop",))
    done = gesturec.enroll(gesture_model(), named, tmp_path / "model")
    assert done.classes == [*"012345678", "loop"]
    assert gesturec.predict(done.model, named).predictions == ["loop"]


def test_a_mislabelled_example_is_pointed_out(stroke_encoder, tmp_path):
    data = Dataset(examples("16", slice(4)).strokes, labels=(*"11116661",))
    assert gesturec.enroll(stroke_encoder, data, tmp_path / "model").confused == ["1"]


def test_a_board_answers_as_the_model_file_does(stroke_encoder, tmp_path):
    board, taught = HostBoard(stroke_encoder), examples("12345")
    assert gesturec.enroll(stroke_encoder, taught, port=board).classes == list("12345")
    on_host = gesturec.predict(
        gesturec.enroll(stroke_encoder, taught, tmp_path / "m").model, WRITER
    )
    inputs = stroke_encoder.quantize_inputs(read_for(stroke_encoder, WRITER)[1])
    with connect(board) as connection:
        assert RemoteStore(connection).recognise(stroke_encoder, inputs) == on_host.predictions
    assert set(on_host.predictions) == {None, *"12345"}


@pytest.mark.parametrize("foil", ["4x4", "12x7", "32x32"])
def test_real_strokes_train_any_foil_reproducibly(foil, tmp_path):
    first, second = (
        load(
            gesturec.pretrain(
                WRITER.without_labels(), tmp_path / name, foil=foil, effort=3e-4
            ).model
        )
        for name in "ab"
    )
    assert digest(first) == digest(second)
    assert f"{first.front_end.columns}x{first.front_end.rows}" == foil


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "paper"}, "WAV files or of spectrogram pictures"),
        ({"tone": 19000}, "are for sound"),
        ({"effort": 0}, "--effort"),
        ({"depth": 34}, "belong to --recipe paper"),
    ],
)
def test_pretrain_refuses_options_that_do_not_fit(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        gesturec.pretrain(WRITER, tmp_path / "model", **options)


def test_pretrain_refuses_a_bad_output_before_it_trains(tmp_path):
    recording = tmp_path / "gestures.csv"
    recording.write_text("sample,x,y")
    for output in (recording, recording / "model"):
        with pytest.raises(InputError, match=r"gestures\.csv"):
            gesturec.pretrain(None, output, effort=100)


def test_the_command_line_enrols_and_loses_nothing_on_bad_input(stroke_encoder, tmp_path):
    model, data = save(stroke_encoder, tmp_path / "model"), tmp_path / "examples.csv"
    data.write_text(stroke_csv(examples("12")))
    assert programs.gesturec_json("enroll", model, data, "-o", model)["classes"] == ["1", "2"]
    assert "either -o MODEL or --port" in programs.gesturec("enroll", model, data, status=2).stderr
    content = model.read_bytes()
    with pytest.raises(InputError, match="needs a label"):
        gesturec.enroll(model, WRITER.without_labels(), model)
    assert model.read_bytes() == content
