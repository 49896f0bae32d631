"""What a report is made from: plain data about one finished run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gesturec.limits import Limits
from gesturec.model import Model


@dataclass(frozen=True)
class Score:
    """`v_measure` is taken without rejection, and is None without labels. `rejected` is a share,
    None where it was not measured."""

    v_measure: float | None
    rejected: float | None = None


@dataclass(frozen=True)
class BoardCheck:
    """The outcome of `verify`."""

    device: str
    emulated: bool
    checked: int
    mismatches: int


@dataclass(frozen=True)
class LayerCost:
    """One step of the compiled code, which may cover several layers."""

    name: str
    cycles: int
    macs: int = 0
    weight_bytes: int = 0
    method: str = ""


@dataclass(frozen=True)
class Trial:
    """A trial that finished, with the estimates that the search went by. `network` describes it
    in a few words."""

    number: int
    error: float
    weight_bytes: int
    ram_bytes: int
    latency_ms: float
    on_front: bool = False
    chosen: bool = False
    network: str = ""


@dataclass(frozen=True, eq=False)
class ReportContent:
    """`inputs` are real-valued, [N, *input_shape], and `labels` belong to them; the map and the
    clusters show these gestures.

    `scores` has the keys `float`, `int8` and `board`, and `scored_on` says on what, as in
    "3,135 test gestures". `measured` and `formula` (the paper's estimates) are keyed as `Limits`
    is; `measured` also has `cycles` and `cycles_with_flash`. `stability` runs from 0 to 1 for
    each class. `settings` are listed as they are.
    """

    title: str
    model: Model
    inputs: np.ndarray
    scores: Mapping[str, Score]
    scored_on: str
    check: BoardCheck
    measured: Mapping[str, float]
    layers: Sequence[LayerCost]
    labels: Sequence[str] | None = None
    simulated: bool = False
    limits: Limits = field(default_factory=Limits)
    formula: Mapping[str, float] = field(default_factory=dict)
    trials: Sequence[Trial] = ()
    failed_trials: int = 0
    stability: Sequence[float] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
