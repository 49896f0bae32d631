"""From recorded gestures to verified C on a microcontroller.

Each command is a function of the same name here. They load on first use, so that a program pays
for torch or Ax only when it trains.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gesturec.errors import CheckFailed, GesturecError, InputError, MissingTool

__version__ = "0.1.0"

_COMMANDS = (
    "build", "demo", "emulate", "enroll", "evaluate", "export", "flash", "generate", "gestures",
    "import_model", "label", "listen", "monitor", "pareto", "predict", "pretrain", "profile",
    "record", "run", "verify",
)  # fmt: skip

__all__ = ["CheckFailed", "GesturecError", "InputError", "MissingTool"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _COMMANDS:
            raise AttributeError(f"module 'gesturec' has no attribute {name!r}")
        return getattr(import_module(f"gesturec.commands.{name}"), name)
