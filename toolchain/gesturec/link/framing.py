"""Frames on the wire: a zero, then sequence, kind, payload and CRC-32 in COBS, then a zero."""

import zlib
from typing import NamedTuple

MAX_PAYLOAD = 247  # one COBS code reaches across any such frame
_OVERHEAD = 7  # the COBS code, sequence, kind and CRC


class Frame(NamedTuple):
    sequence: int
    kind: int
    payload: bytes = b""

    def encode(self) -> bytes:
        body = bytes((self.sequence, self.kind)) + self.payload
        runs = (body + zlib.crc32(body).to_bytes(4, "little")).split(b"\0")
        return b"\0" + b"".join(bytes((len(run) + 1,)) + run for run in runs) + b"\0"


class FrameReader:
    def __init__(self) -> None:
        self._pending = b""

    def feed(self, received: bytes) -> list[Frame | None]:
        """The frames that these bytes complete, with None for each damaged one."""
        *complete, pending = (self._pending + received).split(b"\0")
        # Keeping one byte too many marks a frame as too long, in bounded memory.
        self._pending = pending[: MAX_PAYLOAD + _OVERHEAD + 1]
        return [_decode(encoded) for encoded in complete if encoded]


def _decode(encoded: bytes) -> Frame | None:
    if not _OVERHEAD <= len(encoded) <= MAX_PAYLOAD + _OVERHEAD:
        return None
    body, at = bytearray(encoded), 0
    while at < len(body):
        body[at] = 0
        at += encoded[at]
    if at != len(body) or zlib.crc32(body[1:-4]) != int.from_bytes(body[-4:], "little"):
        return None
    return Frame(body[1], body[2], bytes(body[3:-4]))
