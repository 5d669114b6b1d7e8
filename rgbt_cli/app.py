"""The entry point."""

import atexit
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from pipelines import __version__
from rgbt_cli.options import as_command
from rgbt_cli.parsing import Command, Commands

COMMANDS = (
    *("init", "check", "register", "split", "train", "eval", "compare", "visualize", "bench"),
    *("export", "predict", "run", "demo", "reproduce", "status", "doctor"),
)
app = typer.Typer(
    cls=Commands,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Start with `rgbt demo`, or with `rgbt init --data DIR` for your own data.",
)


def _version(asked: bool) -> None:
    if asked:
        print(f"rgbt {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """From a fixed RGB + thermal camera pair to a deployed object detector."""


for _name in COMMANDS:
    _module = import_module(f"rgbt_cli.commands.{_name}")
    _callback = as_command(_module.command, _module.display)
    # Left to itself, the list of commands cuts each description short.
    app.command(_name, cls=Command, short_help=_callback.__doc__)(_callback)


def _leave(statuses: list[int]) -> None:
    """Spares taking the interpreter apart, which takes over a second once PyTorch is loaded."""
    if statuses:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(statuses[0])


def main() -> None:
    # A name that the terminal's encoding lacks is spelled out, as it already is on standard error.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    statuses: list[int] = []
    # Registered first, so it runs after the libraries' own exit handlers.
    atexit.register(_leave, statuses)
    try:
        app(prog_name="rgbt")
    except SystemExit as stop:
        if "torch" in sys.modules and isinstance(stop.code, int):
            statuses.append(stop.code)
        raise
