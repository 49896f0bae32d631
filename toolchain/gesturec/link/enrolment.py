"""Teaching, listing and deleting the gestures in a board's flash.

Each call that changes the store is one transaction: it happens once and whole, or not at all,
whatever the line or the power does meanwhile.
"""

import secrets
import struct
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np

from gesturec.board import DEFAULT_BOARD, Board
from gesturec.errors import CheckFailed, GesturecError, InputError
from gesturec.files import PathLike
from gesturec.link.connection import Connection, Port, Refused, connect
from gesturec.link.inference import RemoteModel, class_index
from gesturec.link.protocol import Command, Reply
from gesturec.model import REJECTED, Model

MAX_NAME_BYTES = 24
MAX_EXAMPLES = 255
MAX_VECTOR = 128
NO_LIMIT = 2**31 - 1

_FLASH_SECONDS = 5.0  # twice the slowest move to the other half of the flash
_WRITING = (Command.ADD, Command.REFINE, Command.DELETE, Command.COMMIT)
_SUMMARY = struct.Struct("<BB?I")
_GESTURE = struct.Struct("<BBI")


class Status(IntEnum):
    """`store_status` in firmware/store/journal.h."""

    OK = 0
    FULL = 1
    OTHER_MODEL = 2
    OTHER_VERSION = 3
    FLASH_FAILED = 4
    UNAVAILABLE = 5
    NO_SUCH_GESTURE = 6
    BAD_NAME = 7
    BAD_EXAMPLES = 8


@dataclass(frozen=True, eq=False)
class Examples:
    """int8 network inputs of one gesture, and how far from their mean a match may lie."""

    inputs: np.ndarray
    max_distance: int = NO_LIMIT


@dataclass(frozen=True)
class StoredGesture:
    name: str
    slot: int
    examples: int
    max_distance: int


@dataclass(frozen=True)
class Stored:
    gestures: tuple[StoredGesture, ...]
    capacity: int
    following: bool


def prototype(vectors: np.ndarray) -> np.ndarray:
    """The mean of int8 vectors, rounded as the chip rounds it: halves go up."""
    count = len(vectors)
    return ((vectors.sum(axis=0, dtype=np.int64) + count // 2) // count).astype(np.int8)


def teach(
    model: Model,
    port: Port,
    gestures: Mapping[str, Examples],
    refine: bool = False,
    board: Board | PathLike = DEFAULT_BOARD,
) -> list[StoredGesture]:
    """Enrol on the board at `port`, and return all that it then holds."""
    with connect(port, board) as connection:
        store = RemoteStore(connection)
        store.teach(model, gestures, refine)
        return list(store.read().gestures)


class RemoteStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def read(self) -> Stored:
        return self._connection.attempt(self._read)

    def teach(self, model: Model, gestures: Mapping[str, Examples], refine: bool = False) -> None:
        """Each gesture replaces any of its name, or with `refine` adds its examples to that one."""
        remote = RemoteModel(self._connection, model, encoder_only=True)
        names = {name: _encoded(name) for name in gestures}

        def changes() -> None:
            known = {gesture.name for gesture in self._read().gestures}
            for name, examples in gestures.items():
                for example in examples.inputs:
                    remote.run_one(example)
                    self._ask(Command.EXAMPLE, name=name)
                command = Command.REFINE if refine and name in known else Command.ADD
                self._ask(command, struct.pack("<I", examples.max_distance) + names[name], name)

        self._transact(changes)

    def edit(
        self, delete: Iterable[str] = (), clear: bool = False, follow: bool | None = None
    ) -> None:
        """Delete the named gestures, or all of any model's; turn drift following on or off."""
        names = {} if clear else {name: _encoded(name) for name in delete}

        def changes() -> None:
            if clear:
                self._ask(Command.CLEAR)
            for name, encoded in names.items():
                self._ask(Command.DELETE, encoded, name)
            if follow is not None:
                self._ask(Command.FOLLOW, bytes((follow,)))

        self._transact(changes)

    def recognise(self, model: Model, inputs: np.ndarray) -> list[str | None]:
        """What the board calls each input, from its model's classes and its enrolled gestures."""
        remote = RemoteModel(self._connection, model)
        names: dict[int, str | None] = {REJECTED: None}
        names |= enumerate(model.classifier.names if model.classifier else ())
        first = self._connection.identity.class_count
        names |= {first + gesture.slot: gesture.name for gesture in self.read().gestures}

        def name(one_input: np.ndarray) -> str | None:
            remote.run_one(one_input)
            return names[class_index(*struct.unpack("<H", self._ask(Command.RECOGNISE)))]

        return [self._connection.attempt(partial(name, one_input)) for one_input in inputs]

    def _transact(self, changes: Callable[[], None]) -> None:
        ticket = 1 + secrets.randbelow(2**32 - 1)

        def committed() -> bool:
            return bool(_SUMMARY.unpack(self._ask(Command.STORE))[3] == ticket)

        def job() -> None:
            # A reset may have swallowed the reply to a commit that was made.
            if not committed():
                changes()
                self._ask(Command.COMMIT, struct.pack("<I", ticket))

        try:
            self._connection.attempt(job)
        except (InputError, CheckFailed):
            self._connection.start_over()
            # Flash that reports a failure may have taken the commit all the same.
            if not self._connection.attempt(committed):
                raise

    def _read(self) -> Stored:
        status, capacity, following, _ = _SUMMARY.unpack(self._ask(Command.STORE))
        if status != Status.OK:
            raise _failure(Status(status), "")
        gestures: list[StoredGesture] = []
        while reply := self._ask(
            Command.DESCRIBE, bytes((gestures[-1].slot + 1 if gestures else 0,))
        ):
            name = reply[_GESTURE.size :].decode(errors="replace")
            gestures.append(StoredGesture(name, *_GESTURE.unpack_from(reply)))
        return Stored(tuple(gestures), capacity, following)

    def _ask(self, command: Command, payload: bytes = b"", name: str = "") -> bytes:
        try:
            seconds = _FLASH_SECONDS if command in _WRITING else 0
            return self._connection.request(command, payload, seconds=seconds)
        except Refused as refusal:
            if refusal.kind <= Reply.STORE:
                raise
            raise _failure(Status(refusal.kind - Reply.STORE), name) from None


def _encoded(name: str) -> bytes:
    encoded = name.encode()
    if not 0 < len(encoded) <= MAX_NAME_BYTES or 0 in encoded:
        raise _failure(Status.BAD_NAME, name)
    return encoded


def _failure(status: Status, name: str) -> GesturecError:
    keep_or_clear = (
        "Flash the firmware that they belong to, or delete them with `gesturec gestures --clear`"
    )
    kind, cause, remedy = {
        Status.FULL: (
            CheckFailed,
            f"the board's store has no room for {name!r}",
            "Delete some gestures with `gesturec gestures --delete NAME`",
        ),
        Status.OTHER_MODEL: (
            CheckFailed,
            "the board holds gestures that were enrolled for another model",
            keep_or_clear,
        ),
        Status.OTHER_VERSION: (
            CheckFailed,
            "the board holds gestures in the format of another version of gesturec",
            keep_or_clear,
        ),
        Status.FLASH_FAILED: (
            CheckFailed,
            "the board could not write its data flash",
            "Check its supply voltage and flash protection; the flash may also be worn out",
        ),
        Status.UNAVAILABLE: (
            InputError,
            f"the board cannot store gestures: that takes data flash, and a model with at most "
            f"{MAX_VECTOR} outputs",
            "Enrol on the host with `gesturec enroll -o MODEL`",
        ),
        Status.NO_SUCH_GESTURE: (
            InputError,
            f"the board holds no gesture named {name!r}",
            "List them with `gesturec gestures`",
        ),
        Status.BAD_NAME: (
            InputError,
            f"{name!r} cannot name a gesture on the board",
            f"Use 1 to {MAX_NAME_BYTES} bytes of UTF-8",
        ),
        Status.BAD_EXAMPLES: (
            InputError,
            f"{name!r} must have 1 to {MAX_EXAMPLES} examples in all",
            "Enrol it afresh with that many",
        ),
    }[status]
    return kind(f"{cause}. Nothing was changed. {remedy}")
