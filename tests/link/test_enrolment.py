from dataclasses import replace

import numpy as np
import pytest

import gesturec
from gesturec import CheckFailed, InputError
from gesturec.link.connection import connect
from gesturec.link.enrolment import Examples, RemoteStore, StoredGesture, prototype, teach
from gesturec.link.framing import FrameReader
from gesturec.link.protocol import Command, Reply
from gesturec.model import Classifier
from support.boards import TEARS, Hardware, HostBoard, NoisyLine, Port
from support.networks import random_inputs


def lessons(model, names, limit=700, seed=0):
    inputs = random_inputs(model.network, 2 * len(names), seed)
    return {name: Examples(inputs[2 * n : 2 * n + 2], limit) for n, name in enumerate(names)}


def on_host(model, taught):
    """The classifier that enrolment on the host gives."""
    own = model.classifier
    prototypes = [prototype(model.network.run(one.inputs)) for one in taught.values()]
    limits = [one.max_distance for one in taught.values()]
    if own is None:
        return Classifier(tuple(taught), np.array(prototypes), (), "l1", np.int32(limits))
    return Classifier(
        own.names + tuple(taught),
        np.vstack([own.prototypes, prototypes]),
        metric=own.metric,
        max_distances=np.int32([*own.max_distances, *limits]),
    )


def held(port):
    return {one.name: one.examples for one in gesturec.gestures(port=port).gestures}


@pytest.mark.parametrize("with_classes", [False, True])
def test_the_board_answers_as_enrolment_on_the_host_does(model, encoder, with_classes):
    plain = replace(model, classifier=replace(model.classifier, min_peak=None))
    model = plain if with_classes else encoder
    board, probes = HostBoard(model), random_inputs(model.network, 400, seed=5)
    taught = lessons(model, [chr(code) for code in range(ord("a"), ord("z") + 1)], seed=3)
    teach(model, board, taught)
    board.reset()

    classifier = on_host(model, taught)
    expected = list(map(classifier.name_of, classifier.classify(model.network.run(probes))))
    with connect(board) as connection:
        assert RemoteStore(connection).recognise(model, probes) == expected
    assert None in expected
    assert set(expected) & set(taught)
    assert with_classes == bool(set(expected) & set("012345678"))


def test_add_refine_replace_and_delete(board, model):
    assert teach(model, board, lessons(model, ["é", "b"])) == [
        StoredGesture("é", 0, 2, 700),
        StoredGesture("b", 1, 2, 700),
    ]
    teach(model, board, lessons(model, ["b", "c"]), refine=True)
    assert held(board) == {"é": 2, "b": 4, "c": 2}
    teach(model, board, lessons(model, ["b"]))
    assert gesturec.gestures(port=board, delete=["é", "c"], follow=True).following
    board.reset()
    assert held(board) == {"b": 2}
    assert gesturec.gestures(port=board).following
    assert gesturec.gestures(port=board, clear=True).gestures == ()


def test_enrolled_gestures_do_not_disturb_verify(board, model):
    teach(model, board, lessons(model, "abcdef", limit=2**31 - 1))
    assert gesturec.verify(model, port=board).mismatches == 0


def test_retries_on_a_noisy_line_enrol_nothing_twice(board, model):
    line = NoisyLine(board, 0.01, reset=board.reset, writes_between_resets=100)
    for _ in range(8):
        teach(model, line, lessons(model, "ab"), refine=True)
    assert line.resets
    assert held(board) == {"a": 16, "b": 16}


def test_a_reset_that_swallows_the_commits_reply_enrols_nothing_twice(board, model):
    def reset_after_commit(sent):
        reply = board.exchange(sent)
        kinds = [FrameReader().feed(wire)[0].kind for wire in (sent, reply)]
        if kinds != [Command.COMMIT, Reply.OK]:
            return reply
        board.reset()
        return b""

    teach(model, Port(reset_after_commit), lessons(model, "a"), refine=True)
    assert held(board) == {"a": 2}


@pytest.mark.parametrize("tear", TEARS[2:])
def test_the_host_finishes_an_enrolment_that_a_power_cut_broke(board, model, tear):
    teach(model, board, lessons(model, "a"))
    saved = Hardware.from_buffer_copy(board.hardware)
    teach(model, board, lessons(model, "ab"), refine=True)
    operations = board.hardware.operations
    for cut_at in (saved.operations + 1, operations - 3, operations):
        board.hardware.restore(saved)
        board.reset()
        board.hardware.cut_at, board.hardware.tear = cut_at, tear
        teach(model, board, lessons(model, "ab"), refine=True)
        assert held(board) == {"a": 4, "b": 2}


def test_an_error_is_raised_only_if_nothing_was_stored(board, model):
    blank = Hardware.from_buffer_copy(board.hardware)
    teach(model, board, lessons(model, "a"))
    operations = board.hardware.operations
    board.hardware.restore(blank)
    board.reset()
    board.hardware.failing_at, board.hardware.tear = operations - 1, TEARS[-1]
    with pytest.raises(CheckFailed, match="could not write"):
        teach(model, board, lessons(model, "a"))
    assert held(board) == {}

    board.hardware.failing_at = board.hardware.operations + operations
    assert [one.name for one in teach(model, board, lessons(model, "a"))] == ["a"]


def test_a_full_store_takes_none_of_an_enrolment(board, model):
    teach(model, board, lessons(model, [f"g{n}" for n in range(63)]))
    with pytest.raises(CheckFailed, match=r"no room for 'y'\. Nothing was changed"):
        teach(model, board, lessons(model, "xy"))
    assert len(held(board)) == 63


def test_a_failed_deletion_deletes_nothing(board, model):
    teach(model, board, lessons(model, "ab"))
    with connect(board) as connection:
        store = RemoteStore(connection)
        with pytest.raises(InputError, match="no gesture named 'c'"):
            store.edit(delete=["a", "c"])
        assert len(store.read().gestures) == 2


def test_new_firmware_keeps_another_models_gestures(board, model, encoder):
    teach(model, board, lessons(model, "ab"))
    reflashed = HostBoard(encoder)
    reflashed.hardware.restore(board.hardware)
    reflashed.reset()
    with pytest.raises(CheckFailed, match=r"enrolled for another model.*--clear"):
        teach(encoder, reflashed, lessons(encoder, "c"))
    assert bytes(reflashed.hardware.flash) == bytes(board.hardware.flash)
    gesturec.gestures(port=reflashed, clear=True)
    assert [one.name for one in teach(encoder, reflashed, lessons(encoder, "c"))] == ["c"]


@pytest.mark.parametrize("name", ["", "ü" * 13, "a\0b"])
def test_a_name_that_the_board_cannot_hold_is_refused(board, model, name):
    with pytest.raises(InputError, match="1 to 24 bytes"):
        teach(model, board, lessons(model, [name]))


def test_a_board_without_data_flash_says_so(model):
    with pytest.raises(InputError, match="cannot store gestures"):
        teach(model, HostBoard(model, flash_size=0), lessons(model, "a"))
