"""Write a model as C sources for the user's own firmware."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from gesturec.codegen import DEFAULT_NAME, Cost, generate_c
from gesturec.deployment import Deployment, DeploymentOptions
from gesturec.files import PathLike, write_files
from gesturec.model import ModelSource, load


@dataclass(frozen=True)
class Generated:
    """`estimate` needs no compiler; `profile` measures the compiled code."""

    files: list[Path]
    work_bytes: int
    estimate: Cost


def generate(
    model: ModelSource,
    output: PathLike,
    *,
    name: str = DEFAULT_NAME,
    store: bool = False,
    **options: Unpack[DeploymentOptions],
) -> Generated:
    """Write `name`.h, `name`.c, the front end and build fragments into the folder `output`.

    With `store`, add the gesture store, with which the firmware can enrol gestures itself.
    """
    program = generate_c(load(model), Deployment.of(**options), name, store=store)
    return Generated(write_files(output, program.files), program.work_bytes, program.estimate)
