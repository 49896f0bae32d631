"""Feeding raw scans or samples through a board's front end, and on through its model."""

import struct
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gesturec.link.connection import Connection
from gesturec.link.inference import RemoteModel, class_index
from gesturec.link.protocol import Buffer, Command


@dataclass(frozen=True)
class Health:
    """The front end's cycles count from its last restart, and the rest from reset."""

    stack_bytes: int
    serial_losses: int
    front_end_cycles: int
    worst_feed_cycles: int


@dataclass(frozen=True, eq=False)
class Recognised:
    """`cycles` run from the scan that ends the gesture to the answer."""

    input: np.ndarray
    output: np.ndarray
    class_index: int
    cycles: int


def health(connection: Connection) -> Health:
    return Health(*struct.unpack("<4I", connection.request(Command.HEALTH)))


def feed(
    remote: RemoteModel, values: np.ndarray, advance: Callable[[int], None] = lambda _: None
) -> tuple[dict[int, Recognised], Health]:
    """Each gesture, by the index of the row of `values` that ends it. One that only the end
    of the recording ends has the index after the last."""
    connection = remote.connection
    rows, fed = values.astype("<u2"), 0

    def job() -> tuple[dict[int, Recognised], Health]:
        nonlocal fed
        advance(-fed)
        gestures, fed = {}, 0
        connection.request(Command.RESTART)
        while fed <= len(rows):
            some = rows[fed : fed + max(connection.budget // rows[0].nbytes, 1)]
            reply = connection.request(Command.FEED, some.tobytes(), remote.most_cycles)
            fed += reply[0] if len(some) else 1
            advance(reply[0])
            if len(reply) > 1:
                cycles, found = struct.unpack_from("<IH", reply, 1)
                buffers = remote.read(Buffer.INPUT), remote.read(Buffer.OUTPUT)
                gestures[fed - 1] = Recognised(*buffers, class_index(found), cycles)
        return gestures, health(connection)

    return connection.attempt(job)
