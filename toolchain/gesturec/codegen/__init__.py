"""From the integer model to C: a back end offers kernels, the planner picks, templates write."""

from importlib import import_module
from typing import cast

from gesturec.codegen.kernel import Backend
from gesturec.codegen.planner import Plan, Planner
from gesturec.codegen.program import Cost, Program, Step
from gesturec.codegen.sources import write_program
from gesturec.codegen.text import check_name
from gesturec.deployment import Deployment
from gesturec.errors import CheckFailed
from gesturec.limits import OPTIONS, Limits, show
from gesturec.model import Model

__all__ = ["DEFAULT_NAME", "Cost", "Program", "Step", "estimate", "generate_c"]

DEFAULT_NAME = "gesture"

_WORDS = {
    "flash_bytes": "of flash",
    "weight_bytes": "of weights",
    "ram_bytes": "of RAM",
    "latency_ms": "for one gesture",
}


def estimate(model: Model, deployment: Deployment) -> Cost:
    """The cost of the code that `generate_c` would write, or of the closest to the limits."""
    return _plan(model, deployment).cost


def generate_c(
    model: Model, deployment: Deployment, name: str = DEFAULT_NAME, *, store: bool = False
) -> Program:
    """The fastest code within the limits. The same arguments give the same bytes."""
    check_name(name)
    plan = _plan(model, deployment)
    limits = deployment.limits_for(Limits())
    if broken := limits.exceeded_by(plan.cost):
        raise CheckFailed("; ".join(_refusal(n, plan.cost, limits, deployment) for n in broken))
    library = _backend(deployment).library(deployment)
    return write_program(model, plan, library, deployment, name, store)


def _plan(model: Model, deployment: Deployment) -> Plan:
    """The limits stored with a model were set for one back end and board, so they only guide."""
    planner = Planner(model, _backend(deployment), deployment)
    wished, binding = deployment.limits_for(model.limits), deployment.limits_for(Limits())
    plan = planner.best(wished)
    sizes = Limits(wished.flash_bytes, ram_bytes=wished.ram_bytes)
    return (
        planner.best(binding)
        if wished != binding and binding.within(sizes).exceeded_by(plan.cost)
        else plan
    )


def _backend(deployment: Deployment) -> Backend:
    return cast(Backend, import_module(f"{__name__}.{deployment.backend.replace('-', '_')}"))


def _refusal(figure: str, least: Cost, limits: Limits, deployment: Deployment) -> str:
    limit = getattr(limits, figure)
    need = f"the model needs at least {show(figure, getattr(least, figure))} {_WORDS[figure]}"
    if (
        limit
        == getattr(deployment.limits_for(Limits()), figure)
        != getattr(deployment.limits, figure)
    ):
        return (
            f"{need}, and the {deployment.board.title} has {show(figure, limit)} for it: "
            "choose a larger --board or a smaller model"
        )
    option = OPTIONS[figure]
    return f"{need}, over its limit of {show(figure, limit)}: raise {option} or use a smaller model"
