"""How every reader names the operator that it cannot take."""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from gesturec.convert.graph.nodes import Constant, Tensor, Value
from gesturec.errors import InputError
from gesturec.model.checks import require

MAX_OPERATORS = 4096
_MOST_LISTED = 6
_USUAL_REMEDY = (
    "Build the model from convolution, dense, pooling, batch norm, ReLU, ReLU6, add, reshape, "
    "transpose and a final softmax"
)
_REMEDIES = {
    "SPACE_TO_BATCH_ND": "For a dilated convolution, convert with `keras.Input(..., batch_size=1)`",
    "DynamicQuantizeLinear": "Quantize with `quantize_static`, or import the float model",
}


@dataclass(frozen=True)
class Place:
    """An operator, at `position` in the file's own order, counted from 0."""

    kind: str
    position: int
    name: str = ""

    def __str__(self) -> str:
        name = f" {self.name!r:.80}" if self.name else ""
        return f"{repr(self.kind)[1:-1]:.80}{name} at position {self.position}"

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"operator {self} is not supported here: {error}") from None


def check_operator_count(count: int) -> None:
    require(count <= MAX_OPERATORS, f"it has {count:,} operators; the limit is {MAX_OPERATORS:,}")


def check_supported(places: Sequence[Place], supported: Container[str]) -> None:
    """Refuse before any work, naming the first use of each kind that is missing."""
    check_operator_count(len(places))
    first_uses: dict[str, Place] = {}
    for place in places:
        if place.kind not in supported:
            first_uses.setdefault(place.kind, place)
    if first_uses:
        listed = ", ".join(map(str, list(first_uses.values())[:_MOST_LISTED]))
        remedy = _REMEDIES.get(next(iter(first_uses)), _USUAL_REMEDY)
        raise InputError(f"unsupported operator {listed}. {remedy}")


def check_ends(inputs: int, outputs: int) -> None:
    require(
        inputs == outputs == 1,
        f"it has {inputs} input(s) and {outputs} output(s): export it with one of each",
    )


def computed(value: Value | None) -> Tensor:
    if not isinstance(value, Tensor):
        raise InputError("a constant stands where a tensor that depends on the input is needed")
    return value


def constant(value: Value | None) -> Constant:
    if not isinstance(value, Constant):
        raise InputError("its weights and settings must be constants")
    return value
