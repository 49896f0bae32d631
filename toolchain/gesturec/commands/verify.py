"""Check a board against the simulator, over its serial port."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np

from gesturec.data import DataSource, read_for
from gesturec.deployment import Deployment, DeploymentOptions
from gesturec.errors import GesturecError, InputError
from gesturec.files import PathLike, write_file
from gesturec.link.connection import Connection, Port, connect
from gesturec.link.edge_cases import edge_inputs
from gesturec.link.harness import Check, Harness
from gesturec.link.inference import RemoteModel
from gesturec.link.junit import check_replaceable, junit_xml
from gesturec.link.streams import rate_hz, streams_for
from gesturec.model import ArrayFrontEnd, Model, ModelSource, load

_JUNIT_FACTS = ("device", "checked", "mismatches", "cycles", "stack_bytes", "retries", "resets")


@dataclass(frozen=True, eq=False)
class Verification:
    """`checked`, `classes`, `outputs` and `cycles_mean` are of the data's gestures, or without
    data of the edge cases. `mismatches` covers every check; the board passes if it is 0.

    Cycles are the board's own count. `cycles` is the worst inference; `answer_cycles` the worst
    from the end of a raw gesture to its class; `front_end_load` the front end's share of the core.
    """

    device: str
    emulated: bool
    checked: int
    edge_cases: int
    raw_scans: int
    mismatches: int
    checks: list[Check]
    clock_hz: int
    cycles: int
    cycles_mean: float
    answer_cycles: int | None
    front_end_load: float | None
    stack_bytes: int
    retries: int
    resets: int
    classes: np.ndarray
    outputs: np.ndarray


def verify(
    model: ModelSource,
    data: DataSource | None = None,
    *,
    port: Port | None = None,
    junit: PathLike | None = None,
    raw: int = 1,
    save: PathLike = ".",
    **options: Unpack[DeploymentOptions],
) -> Verification:
    """Compare every output byte and class. Without a port, build the firmware and emulate it.

    The first `raw` gestures, and simulated hard cases, also go through the board's front end;
    0 leaves that out. Inputs that mismatch are written into the folder `save`.
    """
    if junit is not None:
        check_replaceable(Path(junit))
    checks: list[Check] = []
    try:
        result = _verify(load(model), data, port, raw, Path(save), Deployment.of(**options), checks)
    except (GesturecError, KeyboardInterrupt) as error:
        if junit is not None:
            write_file(junit, junit_xml(checks, {}, str(error) or "interrupted"))
        raise
    if junit is not None:
        facts = {name: getattr(result, name) for name in _JUNIT_FACTS}
        write_file(junit, junit_xml(checks, facts, None))
    return result


def _verify(
    model: Model,
    data: DataSource | None,
    port: Port | None,
    raw: int,
    save: Path,
    deployment: Deployment,
    checks: list[Check],
) -> Verification:
    if raw < 0:
        raise InputError(f"--raw {raw} is not a number of gestures: give 0 or more")
    front_end = model.front_end
    with _reach(model, port, deployment) as connection:
        harness = Harness(RemoteModel(connection, model), deployment, save, checks)
        dataset, given = (None, None) if data is None else read_for(model, data)
        if dataset is not None and not len(dataset):
            raise InputError("the data holds no gestures: give some, or leave it out")
        edges = edge_inputs(model.network)
        streams = streams_for(model, dataset, raw)

        answers = harness.check_inputs("edge cases", edges)
        if given is not None:
            answers = harness.check_inputs("gestures", model.quantize_inputs(given))
        for stream in streams:
            harness.check_stream(stream)

    identity, fed = connection.identity, sum(len(stream.values) for stream in streams)
    share = None
    if fed and not isinstance(front_end, ArrayFrontEnd):
        share = harness.front_end_cycles / fed * rate_hz(front_end) / identity.clock_hz
    return Verification(
        device=identity.device,
        emulated=identity.emulated,
        checked=len(answers.classes),
        edge_cases=len(edges),
        raw_scans=fed,
        mismatches=sum(check.mismatches for check in checks),
        checks=checks,
        clock_hz=identity.clock_hz,
        cycles=harness.worst_cycles,
        cycles_mean=answers.total_cycles / len(answers.classes),
        answer_cycles=max(harness.answer_cycles, default=None),
        front_end_load=share,
        stack_bytes=harness.stack_bytes,
        retries=connection.retries,
        resets=connection.resets,
        classes=answers.classes,
        outputs=answers.outputs,
    )


@contextmanager
def _reach(model: Model, port: Port | None, deployment: Deployment) -> Iterator[Connection]:
    if port is not None:
        with connect(port, deployment.board) as connection:
            yield connection
        return

    from gesturec.target.emulator import open_emulated
    from gesturec.target.firmware import build_firmware

    with (
        open_emulated(build_firmware(model, deployment).elf, deployment.board) as emulated,
        connect(emulated) as connection,
    ):
        yield connection
