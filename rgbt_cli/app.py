"""The entry point."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from pipelines import __version__
from rgbt_cli.options import as_command

COMMANDS = (
    *("init", "check", "register", "split", "train", "eval", "compare", "visualize", "bench"),
    *("export", "predict", "run", "demo", "reproduce", "status", "doctor"),
)
app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False, no_args_is_help=True)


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
    app.command(_name)(as_command(_module.command, _module.display))


def main() -> None:
    # A name that the terminal's encoding lacks is spelled out, as it already is on standard error.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app(prog_name="rgbt")
