import time

import numpy as np
import pytest
import serial

from gesturec import CheckFailed, MissingTool
from gesturec.link.connection import connect
from gesturec.link.feeding import feed
from gesturec.link.framing import Frame, FrameReader
from gesturec.link.inference import RemoteModel
from gesturec.link.protocol import Command, Reply
from support.boards import HostBoard, NoisyLine, Port
from support.networks import gesture_model, random_inputs


def kind_of(sent):
    return FrameReader().feed(sent)[0].kind


@pytest.mark.parametrize(
    ("port", "cause"),
    [
        (Port(), "is silent"),
        (Port(lambda sent: b"$GPGGA,1\r\n"), r"sends b'\$GPGGA.*baud"),
        (Port(lambda sent: b"\0\x80\0\xf8"), "not gesturec's protocol"),
        ("loop://", "only echoes"),
        ("no-such-port", "cannot open the serial port no-such-port"),
        ("nonsense://", "cannot open"),
    ],
)
def test_a_port_without_a_board_is_named_for_what_it_is(port, cause):
    with pytest.raises(MissingTool, match=cause), connect(port, patience=0.1):
        pass


def test_another_protocol_version_is_named():
    port = Port(lambda sent: Frame(FrameReader().feed(sent)[0].sequence, Reply.OK, b"\2").encode())
    with pytest.raises(CheckFailed, match="protocol version 2"), connect(port):
        pass


def test_another_model_is_named(board):
    with pytest.raises(CheckFailed, match="runs another model"), connect(board) as connection:
        RemoteModel(connection, gesture_model(seed=1))


def test_a_noisy_line_and_resets_change_no_answer(board, model):
    line = NoisyLine(board, 0.01, reset=board.reset, writes_between_resets=200)
    inputs = random_inputs(model.network, 1000)
    with connect(line) as connection:
        answers = RemoteModel(connection, model).run(inputs)
    assert line.faults > 500
    assert connection.resets >= 3
    assert np.array_equal(answers.outputs, model.network.run(inputs))
    assert np.array_equal(answers.classes, model.classifier.classify(answers.outputs))


def test_frames_shrink_when_a_clean_line_turns_bad(board, model):
    line, inputs = NoisyLine(board, 0), random_inputs(model.network, 100)
    with connect(line) as connection:
        remote = RemoteModel(connection, model)
        remote.run(inputs)
        assert connection.budget == connection.identity.max_payload
        line.share = 0.025
        assert np.array_equal(remote.run(inputs).outputs, model.network.run(inputs))


def test_a_long_raw_stream_crosses_a_noisy_line_in_one_go(board, model):
    scans, restarts = np.full((1500, 22), 300), []

    def counting(sent):
        restarts.extend(
            one for one in FrameReader().feed(sent) if one and one.kind == Command.RESTART
        )
        return board.exchange(sent)

    with connect(NoisyLine(Port(counting), 0.01)) as connection:
        feed(RemoteModel(connection, model), scans)
    assert len({frame.sequence for frame in restarts}) <= 2


def test_late_replies_are_not_taken_for_later_ones(board, model):
    held = []

    def answer_every_second_time(sent):
        held.append(board.exchange(sent))
        damaged = Frame(0, Reply.DAMAGED).encode()
        return damaged if len(held) % 2 else b"".join(held[-4:])

    inputs = random_inputs(model.network, 300)
    with connect(Port(answer_every_second_time)) as connection:
        outputs = RemoteModel(connection, model).run(inputs).outputs
    assert np.array_equal(outputs, model.network.run(inputs))


def test_a_slow_board_runs_each_request_once(board, model):
    class Slow(Port):
        ready = 0

        def write(self, sent):
            self.ready = self.ready or time.monotonic() + 0.3
            super().write(sent)

        def read(self, size=1):
            return super().read(size) if time.monotonic() > self.ready else b""

    with connect(Slow(board.exchange), patience=30) as connection:
        assert connection.retries >= 1
        assert connection.request(Command.HEALTH) == bytes(16)


def test_a_board_that_an_input_always_resets_is_given_up(board, model):
    def crash(sent):
        if kind_of(sent) == Command.INFER:
            board.reset()
        return board.exchange(sent)

    with pytest.raises(CheckFailed, match="reset 20 times"), connect(Port(crash)) as connection:
        RemoteModel(connection, model).run(random_inputs(model.network, 1))


def test_other_firmware_after_a_reset_is_noticed(board, model, encoder):
    port = Port(board.exchange)
    with pytest.raises(CheckFailed, match="other firmware"), connect(port) as connection:
        port.answer = HostBoard(encoder).exchange
        RemoteModel(connection, model).run(random_inputs(model.network, 1))


def unplugged(sent):
    raise serial.SerialException("device disconnected")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda sent: b"", "stopped answering at HEALTH"),
        (lambda sent: b"\0junk\0", "too noisy"),
        (unplugged, "lost the connection.*device disconnected"),
    ],
)
def test_a_board_that_goes_away_ends_the_run(board, answer, cause):
    port = Port(board.exchange)
    with pytest.raises(MissingTool, match=cause), connect(port, patience=0.3) as connection:
        port.answer = answer
        connection.attempt(lambda: connection.request(Command.HEALTH))
