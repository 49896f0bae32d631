"""Running the model on the board: small inputs several to a frame, large ones in pieces."""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gesturec.errors import CheckFailed
from gesturec.link.connection import Connection
from gesturec.link.protocol import UNKNOWN_CLASS, Buffer, Command, Packing
from gesturec.model import REJECTED, Model, digest, encoder_digest

_LOAD = struct.Struct("<BI")
_CYCLES = struct.Struct("<II")


@dataclass(frozen=True, eq=False)
class Answers:
    outputs: np.ndarray
    classes: np.ndarray
    total_cycles: int
    worst_cycles: int


def class_index(sent: int) -> int:
    return REJECTED if sent == UNKNOWN_CLASS else sent


class RemoteModel:
    """A model as a board runs it. With `encoder_only`, the board's classes may be any."""

    def __init__(self, connection: Connection, model: Model, encoder_only: bool = False) -> None:
        identity = connection.identity
        theirs, ours = (
            (identity.encoder_digest, encoder_digest(model))
            if encoder_only
            else (identity.digest, digest(model))
        )
        if theirs != ours:
            raise CheckFailed(
                f"the board on {connection.name} runs another model ({theirs.hex()}, not "
                f"{ours.hex()}): flash it with this one, using `gesturec flash`"
            )
        self.connection, self.model = connection, model
        self._network = model.network
        self._packing = Packing.BITS if model.network.binary_input else Packing.BYTES
        # Far more than any kernel takes; it only decides how long silence is borne.
        self.most_cycles = 20 * model.macs + 200 * sum(map(math.prod, model.network.shapes))

    def run(self, inputs: np.ndarray, advance: Callable[[int], None] = lambda _: None) -> Answers:
        packed = self._packed(inputs)
        outputs = np.empty((len(packed), self._network.output_size), np.int8)
        classes = np.empty(len(packed), np.int32)
        done = total = worst = 0
        while done < len(packed):
            some = self.connection.attempt(partial(self._run_some, packed[done:]))
            count = len(some.classes)
            outputs[done : done + count], classes[done : done + count] = some.outputs, some.classes
            done, total, worst = (
                done + count,
                total + some.total_cycles,
                max(worst, some.worst_cycles),
            )
            advance(count)
        classes[classes == UNKNOWN_CLASS] = REJECTED
        return Answers(outputs, classes, total, worst)

    # The calls below depend on the board's state, so they belong inside `Connection.attempt`.

    def run_one(self, one_input: np.ndarray) -> None:
        """Leave this input and its output in the board's buffers."""
        self._run_some(self._packed(one_input[None]))

    def work_after(self, steps: int) -> bytes:
        """The work buffer after so many steps on the input that the board holds."""
        self.connection.request(Command.RUN_STEPS, struct.pack("<H", steps), self.most_cycles)
        return self.read(Buffer.WORK).tobytes()

    def read(self, buffer: Buffer) -> np.ndarray:
        identity = self.connection.identity
        size = (identity.input_size, identity.output_size, identity.work_size)[buffer]
        content = bytearray()
        while len(content) < size:
            count = min(self.connection.budget, size - len(content))
            asked = struct.pack("<BIB", buffer, len(content), count)
            content += self.connection.request(Command.READ, asked)
        return np.frombuffer(content, np.int8)

    def _packed(self, inputs: np.ndarray) -> np.ndarray:
        flat = inputs.reshape(len(inputs), self._network.input_size)
        return np.packbits(flat, 1, "little") if self._packing == Packing.BITS else flat

    def _run_some(self, packed: np.ndarray) -> Answers:
        """Run as many inputs as suit the line, and at least one."""
        answer = np.dtype([("class", "<u2"), ("output", np.int8, (self._network.output_size,))])
        budget = self.connection.budget
        count = min((budget - 1) // packed.shape[1], (budget - _CYCLES.size) // answer.itemsize)
        if count == 0:
            return self._run_in_pieces(packed[0].tobytes())
        payload = bytes((self._packing,)) + packed[:count].tobytes()
        reply = self.connection.request(Command.INFER, payload, count * self.most_cycles)
        answers = np.frombuffer(reply[: -_CYCLES.size], answer)
        return Answers(answers["output"], answers["class"], *_CYCLES.unpack(reply[-_CYCLES.size :]))

    def _run_in_pieces(self, packed: bytes) -> Answers:
        values_in_byte = 8 if self._packing == Packing.BITS else 1
        sent = 0
        while sent < len(packed):
            piece = packed[sent : sent + self.connection.budget - _LOAD.size]
            where = _LOAD.pack(self._packing, sent * values_in_byte)
            self.connection.request(Command.LOAD, where + piece)
            sent += len(piece)
        reply = self.connection.request(Command.RUN, cycles=self.most_cycles)
        found, cycles = struct.unpack("<HI", reply)
        return Answers(self.read(Buffer.OUTPUT)[None], np.array([found]), cycles, cycles)
