import signal

import numpy as np
import pytest
import serial

import gesturec
from gesturec import InputError, MissingTool, data
from gesturec.link.connection import connect
from gesturec.link.enrolment import Examples, teach
from gesturec.link.framing import FrameReader
from gesturec.link.protocol import Command, Event
from gesturec.model import ArrayFrontEnd, FoilFrontEnd, Model
from support.boards import HostBoard, Port
from support.networks import Builder

FOIL = FoilFrontEnd()
SCANS, STARTS = data.simulate_scans(data.simulate_strokes(4, 1, 0).strokes, FOIL, 0)
TRACE = data.trace(SCANS, FOIL)
IMAGES = TRACE.strokes.images(FOIL, FOIL.shape).astype(np.int8)


def playing(board, *acts, keep=lambda frame: True):
    """A port on which each of the host's requests to listen is followed by one act."""
    waiting = list(acts)

    def answer(sent):
        reply = board.exchange(sent)
        if waiting and FrameReader().feed(sent)[0].kind == Command.LISTEN:
            act = waiting.pop(0)
            act() if callable(act) else board.play(act)
        frames = FrameReader().feed(reply + bytes(board.waiting))
        board.waiting.clear()
        return b"".join(frame.encode() for frame in frames if frame and keep(frame))

    return Port(answer)


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def unplug():
    raise serial.SerialException("device disconnected")


def images_in(path):
    return data.read(path).inputs(FOIL, FOIL.shape)


def names(model):
    classes = model.classifier.classify(model.network.run(IMAGES))
    return list(map(model.classifier.name_of, classes))


def test_without_a_host_each_result_is_a_line_of_text(board, model):
    expected = "".join(f"{name or '?'}\r\n" for name in names(model))
    board.play(SCANS)
    assert board.read(99).decode() == expected
    with connect(board):
        board.play(SCANS)
        assert not board.waiting
    board.play(SCANS)
    assert board.read(99).decode() == expected


def test_monitor_gives_each_gesture_and_its_class(board, model):
    seen = gesturec.monitor(port=playing(board, SCANS), count=4).gestures
    assert [gesture.name for gesture in seen] == names(model)
    assert np.array_equal([gesture.image for gesture in seen], IMAGES[..., 0])


def test_monitor_names_enrolled_gestures_and_outlasts_a_reset(encoder):
    board = HostBoard(encoder)
    teach(encoder, board, {"second": Examples(IMAGES[1:2], 0)})
    result = gesturec.monitor(port=playing(board, board.reset, SCANS[:9], SCANS, ctrl_c))
    assert [gesture.name for gesture in result.gestures] == [None, "second", None, None]
    assert result.interrupted


def test_monitor_tells_of_a_result_that_the_line_lost(board, capsys):
    port = playing(board, SCANS, keep=lambda frame: frame[:2] != (2, Event.GESTURE))
    gesturec.monitor(port=port, count=3)
    assert "Results lost on the line: 1" in capsys.readouterr().err


def test_live_matches_move_a_prototype_that_follows(encoder):
    board = HostBoard(encoder)
    teach(encoder, board, {"any": Examples(IMAGES[:1])})
    gesturec.gestures(port=board, follow=True)
    board.play(SCANS)
    board.waiting.clear()
    board.reset()
    assert gesturec.gestures(port=board).gestures[0].examples == 16


def test_record_saves_the_very_scans_and_adds_to_its_file(board, tmp_path):
    path = tmp_path / "My Project (ü)" / "raw.csv"
    assert gesturec.record(path, port=playing(board, SCANS), label='a,"b', count=3).gestures == 3
    recorded = data.read(path).recording.scans
    assert TRACE.ends[2] < len(recorded) < TRACE.ends[2] + 20
    assert np.array_equal(recorded, SCANS[: len(recorded)])
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().strip().replace(b"\n", b"\r\n"))
    gesturec.record(path, port=playing(board, SCANS), label="NA", count=1)
    assert data.read(path).labels == ('a,"b',) * 3 + ("NA",)
    assert np.array_equal(images_in(path)[:3], IMAGES[:3])


def test_full_scale_noise_is_recorded_exactly(board):
    noise = np.random.default_rng(0).choice(np.uint16([0, 1, 500, 1023]), (30, FOIL.electrodes))
    scans = np.vstack([SCANS[:50], noise, SCANS[:50], *[SCANS[:100]] * 5, SCANS])
    gesturec.record("raw.csv", port=playing(board, scans), count=1)
    recorded = data.read("raw.csv").recording.scans
    assert np.array_equal(recorded, scans[: len(recorded)])


def test_the_scans_fit_the_line(board):
    port = playing(board, SCANS)
    with connect(port) as connection:
        connection.request(Command.LISTEN, b"\1")
        sent = sum(len(frame.encode()) for frame in connection.events)
    assert 5_000 < sent / (len(SCANS) / 500) < 0.85 * 11_520


def test_ctrl_c_keeps_every_finished_gesture_and_no_half_one(board):
    result = gesturec.record("raw.csv", port=playing(board, SCANS[: STARTS[2] + 60], ctrl_c))
    assert (result.gestures, result.interrupted) == (2, True)
    assert np.array_equal(images_in("raw.csv"), IMAGES[:2])


def test_a_gesture_that_is_still_ending_at_ctrl_c_is_kept(board):
    lifted = TRACE.spans[0, 1] + 5
    port = playing(board, SCANS[:lifted], ctrl_c, SCANS[lifted : STARTS[1]])
    assert gesturec.record("raw.csv", port=port).gestures == 1


def test_a_pulled_cable_keeps_every_finished_gesture(board):
    with pytest.raises(MissingTool, match=r"disconnected.*saved in raw\.csv: 2"):
        gesturec.record("raw.csv", port=playing(board, SCANS[: STARTS[2] + 60], unplug))
    assert np.array_equal(images_in("raw.csv"), IMAGES[:2])


def test_a_gesture_cut_by_a_reset_is_left_out(board):
    port = playing(board, SCANS[: STARTS[1] + 60], board.reset, SCANS[:9], SCANS)
    gesturec.record("raw.csv", port=port, count=2)
    assert len(images_in("raw.csv")) == 2


def test_gestures_are_saved_though_the_frames_that_end_them_are_lost(board):
    counts_seen = {0}

    def keep(frame):
        ends_one = frame.kind == Event.SCANS and frame.sequence not in counts_seen
        counts_seen.update([frame.sequence] * ends_one)
        return not ends_one

    result = gesturec.record("raw.csv", port=playing(board, SCANS, keep=keep), count=4)
    assert len(images_in("raw.csv")) == 4
    assert 4 <= result.lost_scans < 60


@pytest.mark.parametrize("name", ["strokes.csv", "raw.csv.gz"])
def test_record_spoils_no_other_file(board, tmp_path, name):
    (tmp_path / name).write_text("sample,x,y\n")
    with pytest.raises(InputError, match=name):
        gesturec.record(name, port=board)
    assert (tmp_path / name).read_text() == "sample,x,y\n"


def test_a_model_without_a_foil_has_nothing_to_record():
    board = HostBoard(Model(ArrayFrontEnd((3,)), Builder((1, 1, 3)).dense(2).network))
    with pytest.raises(InputError, match="without a foil"):
        gesturec.record("raw.csv", port=board)


def test_a_session_that_begins_mid_touch_adds_no_half_gesture(board, tmp_path):
    path = tmp_path / "raw.csv"
    gesturec.record(path, port=playing(board, SCANS[: STARTS[1]]), count=1)
    late = SCANS[TRACE.spans[1, 0] + 40 :]
    assert gesturec.record(path, port=playing(board, late), count=2).gestures == 2
    assert len(images_in(path)) == 3
