"""The command line. Modules here parse options and print; they import their work when called."""

import sys
from importlib import import_module

import typer

from gesturec import GesturecError, InputError, __version__

# In the order of the work, which is how `--help` lists them.
_COMMANDS = (
    "demo", "run", "pareto", "predict", "evaluate", "label",
    "generate", "build", "profile", "verify",
    "flash", "emulate", "record", "monitor",
    "pretrain", "enroll", "gestures", "listen",
    "import_model", "export",
)  # fmt: skip


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gesturec {__version__}")
        raise typer.Exit


def _root(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """From recorded gestures to verified C on a microcontroller. Try `gesturec demo`."""


def application() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in _COMMANDS:
        app.command(name.removesuffix("_model"))(import_module(f"{__name__}.{name}").command)
    return app


def main() -> None:
    try:
        application()(prog_name="gesturec")
    except GesturecError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        print(f"error: {error}. Check the path, its permissions and free space", file=sys.stderr)
        sys.exit(InputError.exit_status)
