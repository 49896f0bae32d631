"""The failures a user can act on. Each message names the cause and the remedy."""

from importlib import import_module
from types import ModuleType


class GesturecError(Exception):
    """Root of every expected failure; the command line exits with `exit_status`."""

    exit_status = 1


class CheckFailed(GesturecError):
    """The job ran and its answer is no: a mismatch, or a limit that cannot be met."""

    exit_status = 1


class InputError(GesturecError):
    """A file, an option or a combination of them cannot be used."""

    exit_status = 2


class MissingTool(GesturecError):
    """A compiler, a library or a board is not there."""

    exit_status = 3


def install_hint(extra: str) -> str:
    return f'run `pip install ".[{extra}]"` in the gesturec checkout'


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that only an optional extra installs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingTool(f"this needs {module}: {install_hint(extra)}") from error
