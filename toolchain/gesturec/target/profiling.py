"""The worst and the mean cost of a compiled program, from runs that must match the simulator."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from gesturec.errors import CheckFailed
from gesturec.model import REJECTED, Model, Network
from gesturec.target.bare import BareProgram, Run

# Emulated cycles to spend on each of three jobs, which bounds the time on any model and data.
_WORST_CASE_BUDGET, _SAMPLE_BUDGET, _SURVEY_BUDGET = 2_000_000, 1_000_000, 30_000_000
_LARGEST_SAMPLE = 32
_SLOWEST_KEPT = 3


@dataclass(frozen=True)
class Measurement:
    """`slowest` and `slowest_with_flash` may be runs of different inputs. The means are over
    `gestures` of the inputs, evenly spaced, and None if there are none."""

    slowest: Run
    slowest_with_flash: Run
    cycles_mean: float | None
    cycles_mean_with_flash: float | None
    gestures: int
    flash_bytes: int
    ram_bytes: int
    stack_bytes: int

    @property
    def cycles(self) -> int:
        return self.slowest.cycles

    @property
    def cycles_with_flash(self) -> int:
        return self.slowest_with_flash.cycles_with_flash


def measure(
    model: Model, bare: BareProgram, inputs: np.ndarray | None = None, hard_cases: bool = True
) -> Measurement:
    """The worst case is the slowest of the inputs and, with `hard_cases`, of inputs made slow."""
    cycles = max(bare.program.estimate.cycles, 1)
    runs = []
    if hard_cases:
        hard = np.concatenate([bare.program.worst_inputs, _hard_inputs(model.network)])
        runs = _checked_runs(model, bare, hard[: max(2, _WORST_CASE_BUDGET // cycles)])
    mean = mean_with_flash = None
    gestures = 0
    if inputs is not None and len(inputs):
        sample = _spread(inputs, min(_LARGEST_SAMPLE, _SAMPLE_BUDGET // cycles))
        sampled = _checked_runs(model, bare, sample)
        runs += sampled
        mean, gestures = fmean(run.cycles for run in sampled), len(sample)
        survey = _spread(inputs, _SURVEY_BUDGET // cycles)
        if len(survey) > len(sample) and len({run.quick_cycles for run in runs}) > 1:
            # Quick runs follow the branches; the sample adds what depends on addresses.
            outputs, classes, quick = bare.run_quickly(survey)
            _check(model, survey, outputs, classes)
            mean += quick.mean() - fmean(run.quick_cycles for run in sampled)
            gestures = len(survey)
            slowest = np.argsort(-quick)[: min(_SLOWEST_KEPT, len(sample))]
            runs += _checked_runs(model, bare, survey[slowest])
        mean_with_flash = mean + fmean(run.step_stalls.total() for run in sampled)
    stack_bytes = max(run.stack_bytes for run in runs)
    return Measurement(
        max(runs, key=lambda run: run.cycles),
        max(runs, key=lambda run: run.cycles_with_flash),
        mean,
        mean_with_flash,
        gestures,
        bare.flash_bytes,
        bare.ram_bytes(stack_bytes),
        stack_bytes,
    )


def _hard_inputs(network: Network) -> np.ndarray:
    """Noise leaves nothing to skip and scatters table reads over the cache; extremes saturate."""
    rng = np.random.default_rng(0)
    shape = (12, *network.input_shape)
    if network.binary_input:
        shares = np.array([0.5, 1, 0.75, 0.9, 0.6, 0.4, 0.5, 0.5, 0.5, 0.3, 0.2, 0])
        return (rng.random(shape) < shares[:, None, None, None]).astype(np.int8)
    noise = rng.integers(-128, 128, shape, np.int8)
    noise[3], noise[4], noise[5] = 127, -128, network.quantizations[0].zero_point
    return noise


def _spread(inputs: np.ndarray, most: int) -> np.ndarray:
    count = min(len(inputs), max(most, 1))
    return inputs[np.arange(count) * len(inputs) // count]


def _checked_runs(model: Model, bare: BareProgram, inputs: np.ndarray) -> list[Run]:
    runs = [bare.run(given) for given in inputs]
    classes = np.array([run.class_index for run in runs])
    _check(model, inputs, np.stack([run.output for run in runs]), classes)
    return runs


def _check(model: Model, inputs: np.ndarray, outputs: np.ndarray, classes: np.ndarray) -> None:
    expected = model.network.run(inputs)
    named = model.classifier.classify(expected) if model.classifier else REJECTED
    if wrong := np.count_nonzero((outputs != expected).any(axis=1) | (classes != named)):
        raise CheckFailed(
            f"the compiled code differs from the simulator on {wrong} of {len(inputs)} inputs: "
            "`gesturec verify` with the same options names the first wrong layer"
        )
