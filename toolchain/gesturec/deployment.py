"""Where and how a model is to run: the choices that every chip-facing command shares."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypedDict, Unpack, get_args

from gesturec.board import DEFAULT_BOARD, Board, load_board
from gesturec.errors import InputError
from gesturec.files import PathLike
from gesturec.limits import Limits

Backend = Literal["fused", "cmsis-nn"]
Compiler = Literal["gcc", "zig"]


class DeploymentOptions(TypedDict, total=False):
    """The keyword arguments that stand for the command-line options of the same names."""

    board: Board | PathLike
    backend: Backend
    cc: Compiler | None
    cmsis_nn: PathLike | None
    max_flash: int | str | None
    max_weights: int | str | None
    max_ram: int | str | None
    max_latency: float | str | None


@dataclass(frozen=True)
class Deployment:
    """`limits` are the user's own; `cc` and `cmsis_nn` are found on the machine when None."""

    board: Board
    backend: Backend = "fused"
    cc: Compiler | None = None
    cmsis_nn: Path | None = None
    limits: Limits = Limits()  # noqa: RUF009 - frozen

    @classmethod
    def of(cls, **options: Unpack[DeploymentOptions]) -> "Deployment":
        if unknown := options.keys() - DeploymentOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        backend, cc = options.get("backend", "fused"), options.get("cc")
        if backend not in get_args(Backend):
            raise InputError(f"there is no back end {backend!r}: choose fused or cmsis-nn")
        if cc not in (None, *get_args(Compiler)):
            raise InputError(f"there is no compiler {cc!r}: choose gcc or zig")
        cmsis_nn = options.get("cmsis_nn")
        return cls(
            load_board(options.get("board", DEFAULT_BOARD)),
            backend,
            cc,
            None if cmsis_nn is None else Path(cmsis_nn),
            Limits.parse(
                options.get("max_flash"),
                options.get("max_weights"),
                options.get("max_ram"),
                options.get("max_latency"),
            ),
        )

    def limits_for(self, stored: Limits) -> Limits:
        """The limits in force: the user's, else those stored with the model, within the board's."""
        wanted = replace(stored, **self.limits.stated())  # type: ignore[arg-type]
        room = Limits(self.board.model_flash_bytes, ram_bytes=self.board.model_ram_bytes)
        return wanted.within(room)
