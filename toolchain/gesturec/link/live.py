"""Listening to a board's live chain: each gesture it recognises, and its raw scans."""

import math
import signal
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from gesturec.errors import InputError, MissingTool
from gesturec.link.connection import Connection, Interrupted
from gesturec.link.framing import Frame
from gesturec.link.protocol import UNKNOWN_CLASS, Command, Event, FrontEndKind, Identity

# Asking again shows a reset or a pulled cable, which silence alone would not.
_ASK_AGAIN_SECONDS = 0.25
# A gesture ends some time after the finger leaves, which may be just before Ctrl-C.
_LINGER_SECONDS = 0.5
_MIDDLE_COUNT = 512
_CODE_ORDER = 3


@dataclass(frozen=True, eq=False)
class LiveGesture:
    """`name` is None if it was rejected; `cycles` run from withdrawal to the answer."""

    name: str | None
    cycles: int
    image: np.ndarray


@dataclass(frozen=True, eq=False)
class Scans:
    """`lost` scans are missing just before these, and `ended` gestures are complete with them."""

    counts: np.ndarray
    lost: int
    ended: int


@dataclass(frozen=True)
class Unreported:
    """So many gestures have ended whose events were lost on the line."""

    count: int


@dataclass(frozen=True)
class Restarted:
    """The board has reset, so what follows does not continue what came before."""


LiveEvent = LiveGesture | Scans | Unreported | Restarted


def listen(connection: Connection, stop: threading.Event, scans: bool) -> Iterator[LiveEvent]:
    """Raw scans, or else results, until just after `stop` is set. All that arrived are given
    before any error."""
    if connection.identity.front_end != FrontEndKind.FOIL:
        raise InputError(
            f"the board on {connection.name} runs a model without a foil, so it has no live "
            "gestures: flash one that was trained on strokes or a foil recording"
        )
    return _events(connection, stop, scans)


def _events(connection: Connection, stop: threading.Event, scans: bool) -> Iterator[LiveEvent]:
    decoder, ask_at, stop_at = _Decoder(connection.identity), 0.0, math.inf
    while True:
        if stop.is_set():
            stop_at = min(stop_at, connection.clock() + _LINGER_SECONDS)
        # The answer to a last request comes after every event that the board had sent.
        stopping = connection.clock() >= stop_at
        try:
            if stopping or connection.clock() >= ask_at:
                connection.request(Command.LISTEN, bytes((scans,)))
                ask_at = connection.clock() + _ASK_AGAIN_SECONDS
            else:
                connection.poll()
        except MissingTool:
            yield from decoder.drain(connection)
            raise
        except Interrupted:
            yield from decoder.drain(connection)
            yield Restarted()
            connection.start_over()
            connection.events.clear()
            decoder = _Decoder(connection.identity)
        yield from decoder.drain(connection)
        if stopping:
            return


@contextmanager
def stop_on_ctrl_c() -> Iterator[threading.Event]:
    """Turn Ctrl-C into an event, so that it cannot fall between receiving and saving."""
    stop = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield stop
        return
    before = signal.signal(signal.SIGINT, lambda *_: stop.set())
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, before)


class _Decoder:
    def __init__(self, identity: Identity) -> None:
        self._identity = identity
        self._gestures = self._next_scan = 0

    def drain(self, connection: Connection) -> Iterator[LiveEvent]:
        while connection.events:
            frame = connection.events.popleft()
            ended, self._gestures = (frame.sequence - self._gestures) % 256, frame.sequence
            if frame.kind == Event.SCANS:
                yield self._scans(frame, ended)
                continue
            if ended > 1:
                yield Unreported(ended - 1)
            yield self._gesture(frame)

    def _gesture(self, frame: Frame) -> LiveGesture:
        cycles, found = struct.unpack_from("<IH", frame.payload)
        name, _, ink = frame.payload[6:].partition(b"\0")
        rows, columns = self._identity.input_rows, self._identity.input_columns
        image = np.unpackbits(np.frombuffer(ink, np.uint8), count=rows * columns, bitorder="little")
        text = None if found == UNKNOWN_CLASS else name.decode(errors="replace")
        return LiveGesture(text, cycles, image.reshape(rows, columns))

    def _scans(self, frame: Frame, ended: int) -> Scans:
        first = int.from_bytes(frame.payload[:4], "little")
        electrodes = self._identity.foil_rows + self._identity.foil_columns
        scans = Scans(_unpack_scans(frame.payload[4:], electrodes), first - self._next_scan, ended)
        self._next_scan = first + len(scans.counts)
        return scans


def _unpack_scans(packed: bytes, electrodes: int) -> np.ndarray:
    """The inverse of firmware/app/scan_packer.c."""
    bits = f"{int.from_bytes(packed):0{8 * len(packed)}b}"
    codes, at = [], 0
    while (lead := bits.find("1", at)) >= 0:
        at = lead + (lead - at) + _CODE_ORDER + 1
        codes.append(int(bits[lead:at], 2))
    folded = np.array(codes, np.int64).reshape(-1, electrodes) - (1 << _CODE_ORDER)
    changes = (folded >> 1) ^ -(folded & 1)
    return (_MIDDLE_COUNT + changes.cumsum(axis=0)).astype(np.uint16)
