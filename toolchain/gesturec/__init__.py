"""From recorded gestures to verified C on a microcontroller.

Each command is a function of the same name here. They load on first use, so that a program pays
for torch or Ax only when it trains.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gesturec.errors import CheckFailed, GesturecError, InputError, MissingTool

__version__ = "0.1.0"

__all__ = [
    "CheckFailed",
    "GesturecError",
    "InputError",
    "MissingTool",
    "build",
    "demo",
    "emulate",
    "enroll",
    "evaluate",
    "export",
    "flash",
    "generate",
    "gestures",
    "import_model",
    "label",
    "listen",
    "monitor",
    "pareto",
    "predict",
    "pretrain",
    "profile",
    "record",
    "run",
    "verify",
]

if TYPE_CHECKING:
    from gesturec.commands.build import build
    from gesturec.commands.demo import demo
    from gesturec.commands.emulate import emulate
    from gesturec.commands.enroll import enroll
    from gesturec.commands.evaluate import evaluate
    from gesturec.commands.export import export
    from gesturec.commands.flash import flash
    from gesturec.commands.generate import generate
    from gesturec.commands.gestures import gestures
    from gesturec.commands.import_model import import_model
    from gesturec.commands.label import label
    from gesturec.commands.listen import listen
    from gesturec.commands.monitor import monitor
    from gesturec.commands.pareto import pareto
    from gesturec.commands.predict import predict
    from gesturec.commands.pretrain import pretrain
    from gesturec.commands.profile import profile
    from gesturec.commands.record import record
    from gesturec.commands.run import run
    from gesturec.commands.verify import verify
else:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'gesturec' has no attribute {name!r}")
        return getattr(import_module(f"gesturec.commands.{name}"), name)

    def __dir__() -> list[str]:
        return __all__
