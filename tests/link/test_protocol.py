import re
import zlib
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from gesturec.link import enrolment, protocol
from gesturec.link.framing import MAX_PAYLOAD, Frame, FrameReader
from gesturec.link.protocol import Command, Identity, Reply
from gesturec.model import FoilFrontEnd, Model, digest
from support.boards import application
from support.host_c import firmware_files, run_sanitized
from support.networks import Builder


def ask(board, *fields):
    return FrameReader().feed(board.exchange(Frame(*fields).encode()))


def test_a_frame_is_cobs_over_body_and_crc():
    crc = zlib.crc32(b"\x07\x11\x00\x00\x22").to_bytes(4, "little")
    assert 0 not in crc
    expected = b"\x00\x03\x07\x11\x01\x06\x22" + crc + b"\x00"
    assert Frame(7, 0x11, b"\x00\x00\x22").encode() == expected


def test_frames_survive_any_cutting_of_the_stream():
    rng = np.random.default_rng(0)
    frames = [
        Frame(size, 0x80, rng.choice(np.uint8([0, 1, 255]), size, p=chances).tobytes())
        for size in range(MAX_PAYLOAD + 1)
        for chances in ([0.5, 0.25, 0.25], [0, 0.5, 0.5])
    ]
    stream, reader = b"".join(frame.encode() for frame in frames), FrameReader()
    cuts = [0, *sorted(rng.integers(len(stream), size=500)), len(stream)]
    pieces = (stream[start:end] for start, end in pairwise(cuts))
    assert [frame for piece in pieces for frame in reader.feed(piece)] == frames


def test_the_host_accepts_no_frame_with_a_flipped_bit_or_a_lost_byte():
    wire = Frame(3, 0x80, b"\x00abc\x00\x00def").encode()
    for at in range(1, len(wire) - 1):
        for put in (b"", *(bytes((wire[at] ^ 1 << bit,)) for bit in range(8))):
            assert not any(FrameReader().feed(wire[:at] + put + wire[at + 1 :]))


def test_c_and_python_give_everything_the_same_number():
    header, journal = firmware_files("app/protocol.h", "store/journal.h").values()
    in_c = {name: int(value, 0) for name, value in re.findall(r"#define (\w+) (\w+)u", header)}
    groups = {
        "COMMAND": Command,
        "REPLY": Reply,
        "EVENT": protocol.Event,
        "PACKING": protocol.Packing,
        "BUFFER": protocol.Buffer,
        "FRONT_END": protocol.FrontEndKind,
    }
    in_python = {f"{name}_{one.name}": one for name, group in groups.items() for one in group}
    assert in_c == in_python | {"PROTOCOL_VERSION": protocol.VERSION, "FROM_BOARD": 0x80}
    statuses = {name: int(value) for name, value in re.findall(r"STORE_(\w+) = (\d+)", journal)}
    assert statuses == dict(enrolment.Status.__members__)


def test_only_a_greeting_opens_a_session(board, model):
    assert ask(board, 5, Command.RUN) == [Frame(5, Reply.NO_SESSION)]
    (reply,) = ask(board, 6, Command.HELLO)
    identity = Identity.parse(reply.payload)
    assert (identity.digest, identity.input_size, identity.board) == (digest(model), 117, "host")
    assert ask(board, 7, Command.GOODBYE) == [Frame(7, Reply.OK)]
    assert ask(board, 8, Command.RUN) == [Frame(8, Reply.NO_SESSION)]


def test_junk_before_a_request_does_no_harm(board):
    assert board.exchange(bytes(range(256)) * 3) == b""
    assert ask(board, 1, Command.HELLO)[-1].kind == Reply.OK


def test_the_largest_frame_passes_and_one_byte_more_does_not(board):
    largest = Identity.parse(ask(board, 1, Command.HELLO)[0].payload).max_payload
    assert ask(board, 2, Command.RUN, b"x" * largest)[0].kind == Reply.OK
    assert ask(board, 3, Command.RUN, b"x" * (largest + 1)) == [Frame(0, Reply.DAMAGED)]
    assert ask(board, 4, Command.RUN)[0].kind == Reply.OK


def test_a_repeated_request_is_answered_but_not_run(board):
    ask(board, 1, Command.HELLO)
    assert [ask(board, 2, Command.EXAMPLE) for _ in range(3)] == [[Frame(2, Reply.OK)]] * 3
    ask(board, 3, Command.ADD, bytes(4) + b"z")
    assert ask(board, 4, Command.DESCRIBE, b"\0")[0].payload == b"\0\1\0\0\0\0z"


def test_the_board_ignores_its_own_echo(board):
    assert board.exchange(board.exchange(Frame(1, Command.HELLO).encode())) == b""


@pytest.mark.parametrize(
    ("command", "payload"),
    [
        (Command.INFER, b"\1" + bytes(14)),
        (Command.INFER, b"\2" + bytes(15)),
        (Command.LOAD, b"\0\x75\0\0\0\0"),
        (Command.LOAD, b"\0\xff\xff\xff\xff\0\0"),
        (Command.READ, b"\1\0\0\0\0\x0a"),
        (Command.READ, b"\3\0\0\0\0\1"),
        (Command.RUN_STEPS, b"\xff\0"),
        (Command.FEED, bytes(43)),
        (Command.ADD, b"\0"),
    ],
)
def test_a_request_out_of_range_is_refused(board, command, payload):
    ask(board, 1, Command.HELLO)
    assert ask(board, 2, command, payload) == [Frame(2, Reply.BAD_REQUEST)]


def test_the_application_survives_a_million_random_inputs_under_the_sanitizers():
    builder = Builder((13, 9, 1), binary=True).max_pool(4).dense(3)
    files = dict(application(Model(FoilFrontEnd(), builder.network, builder.classifier(2))))
    files["host_board.h"] = files.pop("host_board.c")
    files["fuzz.c"] = Path(__file__).with_name("fuzz.c").read_text()
    accepted, flash_operations, second_writes = map(int, run_sanitized(files, b"", 10**6).split())
    assert accepted > 50_000
    assert flash_operations > 1_000
    assert second_writes == 0
