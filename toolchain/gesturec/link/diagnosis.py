"""Where a board first departs from the simulator."""

from dataclasses import dataclass

import numpy as np

from gesturec.codegen import generate_c
from gesturec.deployment import Deployment
from gesturec.errors import CheckFailed, MissingTool
from gesturec.link.inference import RemoteModel
from gesturec.model import REJECTED, Model


@dataclass(frozen=True)
class Difference:
    """`layers` are those that one kernel computes together, and `element` is a row, column and
    channel of their result. Both are empty where the difference lies in no layer."""

    description: str
    layers: tuple[int, ...] = ()
    element: tuple[int, ...] = ()


def expected_classes(model: Model, outputs: np.ndarray) -> np.ndarray:
    if model.classifier is None:
        return np.full(len(outputs), REJECTED)
    return model.classifier.classify(outputs)


def first_element(
    where: str, expected: np.ndarray, found: np.ndarray, layers: tuple[int, ...] = ()
) -> Difference | None:
    found = found.reshape(expected.shape)
    wrong = np.argwhere(expected != found)
    if not len(wrong):
        return None
    element = tuple(wrong[0].tolist())
    return Difference(
        f"{where}, element {list(element)}: the board has {found[element]}, the simulator "
        f"{expected[element]} ({len(wrong)} of {expected.size} values differ)",
        layers,
        element,
    )


def diagnose(
    remote: RemoteModel, deployment: Deployment, given: np.ndarray, output: np.ndarray, found: int
) -> Difference:
    """Explain the wrong `output` or class `found` that the board gave for an input."""
    tensors = [tensor[0] for tensor in remote.model.network.trace(given[None])]
    at_output = first_element("the output", tensors[-1], output)
    if at_output is None:
        expected = expected_classes(remote.model, output[None])[0]
        return Difference(f"the classifier: the board says class {found}, the simulator {expected}")
    in_layer = remote.connection.attempt(lambda: _search(remote, deployment, given, tensors))
    if isinstance(in_layer, Difference):
        return in_layer
    return Difference(f"{at_output.description}. {in_layer}", element=at_output.element)


def _search(
    remote: RemoteModel, deployment: Deployment, given: np.ndarray, tensors: list[np.ndarray]
) -> Difference | str:
    """The first step whose result is wrong, or why none can be named."""
    identity, layers = remote.connection.identity, remote.model.network.layers
    other_plan = "To name the layer, give verify the options that the firmware was built with"
    try:
        program = generate_c(remote.model, deployment)
    except (CheckFailed, MissingTool):
        return other_plan
    if (program.work_bytes, len(program.steps)) != (identity.work_size, identity.step_count):
        return other_plan
    remote.run_one(given)
    for done, step in enumerate(program.steps, 1):
        where = " + ".join(f"layer {n} ({layers[n].kind})" for n in step.layers)
        result = step.decode(remote.work_after(done))
        if difference := first_element(where, tensors[step.tensor], result, step.layers):
            return difference
    return "Run again, every layer is right: look for a fault that comes and goes"
