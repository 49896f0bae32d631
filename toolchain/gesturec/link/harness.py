"""The checks of `verify`: a board against the simulator, one kind of input at a time."""

import hashlib
import io
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gesturec.deployment import Deployment
from gesturec.files import write_file
from gesturec.link import streams
from gesturec.link.diagnosis import Difference, diagnose, expected_classes, first_element
from gesturec.link.feeding import Recognised, feed, health
from gesturec.link.inference import Answers, RemoteModel
from gesturec.model import ArrayFrontEnd, Model
from gesturec.progress import progress


@dataclass(frozen=True)
class Mismatch:
    """`index` is that of the input, or of the scan or sample; `saved` holds it as a data file."""

    index: int
    description: str
    layers: tuple[int, ...]
    element: tuple[int, ...]
    saved: Path


@dataclass(frozen=True)
class Check:
    """`count` inputs, scans or samples were sent."""

    name: str
    count: int
    mismatches: int
    seconds: float
    first_mismatch: Mismatch | None


@dataclass
class Harness:
    """Runs checks, and gathers them with the board's own measurements."""

    remote: RemoteModel
    deployment: Deployment
    save_folder: Path
    checks: list[Check] = field(default_factory=list)
    stack_bytes: int = 0
    worst_cycles: int = 0
    front_end_cycles: int = 0
    answer_cycles: list[int] = field(default_factory=list)

    def check_inputs(self, name: str, inputs: np.ndarray) -> Answers:
        model, start = self.remote.model, time.monotonic()
        outputs = model.network.run(inputs)
        with progress(f"Verifying {name}", len(inputs)) as advance:
            answers = self.remote.run(inputs, advance)
        wrong = (answers.outputs != outputs).any(axis=1)
        wrong |= answers.classes != expected_classes(model, outputs)

        first = None
        if wrong.any():
            n = int(wrong.argmax())
            difference = diagnose(
                self.remote, self.deployment, inputs[n], answers.outputs[n], answers.classes[n]
            )
            first = self._save(n, difference, ".npy", _as_npy(model, inputs[n]))
        self.worst_cycles = max(self.worst_cycles, answers.worst_cycles)
        self._record(Check(name, len(inputs), int(wrong.sum()), time.monotonic() - start, first))
        return answers

    def check_stream(self, stream: streams.Stream) -> None:
        model, start = self.remote.model, time.monotonic()
        expected = streams.expected_inputs(model, stream)
        with progress(f"Verifying {stream.name}, raw", len(stream.values)) as advance:
            found, figures = feed(self.remote, stream.values, advance)
        ends = sorted(expected.keys() | found.keys())
        wrong = [end for end in ends if not _agrees(model, expected.get(end), found.get(end))]

        first = None
        if wrong:
            assert not isinstance(model.front_end, ArrayFrontEnd)
            difference = self._explain(expected.get(wrong[0]), found.get(wrong[0]))
            first = self._save(wrong[0], difference, *streams.as_file(model.front_end, stream))
        self.front_end_cycles += figures.front_end_cycles
        self.answer_cycles += [gesture.cycles for gesture in found.values()]
        seconds = time.monotonic() - start
        self._record(Check(f"raw: {stream.name}", len(stream.values), len(wrong), seconds, first))

    def _explain(self, expected: np.ndarray | None, found: Recognised | None) -> Difference:
        if expected is None or found is None:
            who = "board" if expected is None else "host"
            return Difference(f"the front end: only the {who} ends a gesture there")
        return first_element("the front end's image", expected, found.input) or diagnose(
            self.remote, self.deployment, expected, found.output, found.class_index
        )

    def _record(self, check: Check) -> None:
        self.checks.append(check)
        # A reset wipes the board's mark, so it is read after every check.
        connection = self.remote.connection
        used = connection.attempt(lambda: health(connection)).stack_bytes
        self.stack_bytes = max(self.stack_bytes, used)

    def _save(self, index: int, difference: Difference, suffix: str, content: bytes) -> Mismatch:
        name = f"mismatch-{hashlib.sha256(content).hexdigest()[:8]}{suffix}"
        saved = write_file(self.save_folder / name, content)
        return Mismatch(index, difference.description, difference.layers, difference.element, saved)


def _agrees(model: Model, expected: np.ndarray | None, found: Recognised | None) -> bool:
    if expected is None or found is None:
        return False
    outputs = model.network.run(expected[None])
    return (
        np.array_equal(expected.ravel(), found.input)
        and np.array_equal(outputs[0], found.output)
        and expected_classes(model, outputs)[0] == found.class_index
    )


def _as_npy(model: Model, given: np.ndarray) -> bytes:
    """An input as the user's own arrays would hold it."""
    real, front_end = model.network.quantizations[0].dequantize(given), model.front_end
    if isinstance(front_end, ArrayFrontEnd):
        axes = front_end.axes or range(len(front_end.shape))
        real = real.reshape([front_end.shape[axis] for axis in axes]).transpose(np.argsort(axes))
    content = io.BytesIO()
    np.save(content, real[None])
    return content.getvalue()
