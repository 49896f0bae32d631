"""The numbers of the serial protocol, as in firmware/app/protocol.h."""

import struct
from dataclasses import dataclass
from enum import IntEnum

VERSION = 1
FROM_BOARD = 0x80
UNKNOWN_CLASS = 0xFFFF


class Command(IntEnum):
    HELLO = 0x01
    GOODBYE = 0x02
    HEALTH = 0x03
    LISTEN = 0x04
    INFER = 0x10
    LOAD = 0x11
    RUN = 0x12
    RUN_STEPS = 0x13
    READ = 0x14
    RESTART = 0x20
    FEED = 0x21
    STORE = 0x30
    DESCRIBE = 0x31
    EXAMPLE = 0x32
    ADD = 0x33
    REFINE = 0x34
    DELETE = 0x35
    CLEAR = 0x36
    FOLLOW = 0x37
    COMMIT = 0x38
    RECOGNISE = 0x39


class Reply(IntEnum):
    OK = 0x80
    DAMAGED = 0x81
    NO_SESSION = 0x82
    UNKNOWN_COMMAND = 0x83
    BAD_REQUEST = 0x84
    STORE = 0x90  # plus the store's status


class Event(IntEnum):
    GESTURE = 0xC0
    SCANS = 0xC1


class Packing(IntEnum):
    BYTES = 0
    BITS = 1


class Buffer(IntEnum):
    INPUT = 0
    OUTPUT = 1
    WORK = 2


class FrontEndKind(IntEnum):
    NONE = 0
    FOIL = 1
    SOUND = 2


IDENTITY = struct.Struct("<xB?B8s8s4I6H")


@dataclass(frozen=True)
class Identity:
    """What a board says of itself in the handshake, in the order it says it."""

    max_payload: int
    emulated: bool
    front_end: int
    digest: bytes
    encoder_digest: bytes
    clock_hz: int
    input_size: int
    output_size: int
    work_size: int
    class_count: int
    step_count: int
    input_rows: int
    input_columns: int
    foil_rows: int
    foil_columns: int
    board: str

    @classmethod
    def parse(cls, payload: bytes) -> "Identity":
        fields = list(IDENTITY.unpack_from(payload))
        fields.append(payload[IDENTITY.size :].decode(errors="replace"))
        return cls(*fields)

    @property
    def device(self) -> str:
        return f"{'emulated' if self.emulated else 'real'} {self.board}"
