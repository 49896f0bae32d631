"""The options that say where and how a model runs, declared once for all commands."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from typer import Option

from gesturec.board import DEFAULT_BOARD
from gesturec.cli import options
from gesturec.deployment import Backend

_Command = TypeVar("_Command", bound=Callable[..., None])


def _limit(metavar: str, what: str) -> tuple[Any, None]:
    return Annotated[str | None, Option(metavar=metavar, help=f"Limit on {what}.")], None


_TYPES_AND_DEFAULTS: dict[str, tuple[Any, object]] = {
    "board": (options.Board, DEFAULT_BOARD),
    "backend": (Annotated[Backend, Option(help="Generated kernels, or CMSIS-NN's.")], "fused"),
    "cc": (options.Compiler, None),
    "cmsis_nn": (options.CmsisNn, None),
    "max_flash": _limit("SIZE", "the model's code and constants, as 16KiB"),
    "max_weights": _limit("SIZE", "weights, biases and prototypes, as 6kB"),
    "max_ram": _limit("SIZE", "the model's RAM with stack, as 4KiB"),
    "max_latency": _limit("TIME", "worst-case latency, as 0.5ms"),
}
LIMITS = tuple(name for name in _TYPES_AND_DEFAULTS if name.startswith("max_"))


def deployment_options(*, without: tuple[str, ...] = ()) -> Callable[[_Command], _Command]:
    """Show Typer a command's `**deployment` as the separate options that it stands for."""

    def declare(command: _Command) -> _Command:
        signature = inspect.signature(command)
        *own, _ = signature.parameters.values()
        shared = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default
            )
            for name, (kind, default) in _TYPES_AND_DEFAULTS.items()
            if name not in without
        ]
        command.__signature__ = signature.replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
        command.__annotations__ = {option.name: option.annotation for option in (*own, *shared)}
        return command

    return declare
