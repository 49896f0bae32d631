"""What a model costs on the chip, measured on its compiled code."""

from dataclasses import dataclass
from typing import Unpack

from gesturec.codegen import Program, generate_c
from gesturec.data import DataSource, read_for
from gesturec.deployment import Deployment, DeploymentOptions
from gesturec.model import Model, ModelSource, Shape, load
from gesturec.target.bare import OUTSIDE_STEPS, BareProgram
from gesturec.target.compilers import find_compiler
from gesturec.target.profiling import Measurement, measure


@dataclass(frozen=True)
class LayerCost:
    """One C function, which may run several layers. The last row is the classifier, with the
    calls between the others."""

    name: str
    method: str
    shape: Shape
    macs: int
    weight_bytes: int
    cycles: int
    cycles_with_flash: int


@dataclass(frozen=True)
class Profile:
    """Cycles are modelled. `cycles` is the worst case with zero wait states, and `latency_ms` the
    worst case with flash waits. The means are over `gestures` of the data, and None without data.
    `ram_bytes` is the work buffer and the stack."""

    cycles: int
    cycles_mean: float | None
    cycles_with_flash: int
    cycles_mean_with_flash: float | None
    latency_ms: float
    macs: int
    weight_bytes: int
    flash_bytes: int
    ram_bytes: int
    stack_bytes: int
    gestures: int
    board: str
    backend: str
    compiler: str
    layers: tuple[LayerCost, ...]


def profile(
    model: ModelSource, data: DataSource | None = None, **options: Unpack[DeploymentOptions]
) -> Profile:
    """Compile the model for the board's core, and run it on an emulated one."""
    model, deployment = load(model), Deployment.of(**options)
    inputs = None if data is None else model.quantize_inputs(read_for(model, data)[1])
    program = generate_c(model, deployment)
    measured = measure(model, BareProgram(model, program, deployment), inputs)
    return Profile(
        measured.cycles,
        measured.cycles_mean,
        measured.cycles_with_flash,
        measured.cycles_mean_with_flash,
        measured.cycles_with_flash * 1000 / deployment.board.clock_hz,
        model.macs,
        model.weight_bytes,
        measured.flash_bytes,
        measured.ram_bytes,
        measured.stack_bytes,
        measured.gestures,
        deployment.board.name,
        deployment.backend,
        find_compiler(deployment.cc).name,
        _layer_costs(model, program, measured),
    )


def _layer_costs(model: Model, program: Program, measured: Measurement) -> tuple[LayerCost, ...]:
    def cycles(symbol: str) -> tuple[int, int]:
        waiting = measured.slowest_with_flash
        with_flash = waiting.step_cycles[symbol] + waiting.step_stalls[symbol]
        return measured.slowest.step_cycles[symbol], with_flash

    layers, macs = model.network.layers, model.network.layer_macs
    rows = [
        LayerCost(
            " + ".join(layers[n].kind.replace("_", " ") for n in step.layers),
            step.method,
            step.shape,
            sum(macs[n] for n in step.layers),
            sum(layers[n].stored_bytes for n in step.layers),
            *cycles(step.symbol),
        )
        for step in program.steps
    ]
    name, method, stored = "calls", "", 0
    if classifier := model.classifier:
        name, stored = "classifier", classifier.stored_bytes
        method = "largest output" if classifier.prototypes is None else "nearest prototype"
    return (*rows, LayerCost(name, method, (1, 1, 1), 0, stored, *cycles(OUTSIDE_STEPS)))
