"""The options that every command takes, and how a result or an error leaves the process."""

import contextlib
import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from pipelines.errors import InputError, RgbtError
from rgbt_cli.failures import explained

if TYPE_CHECKING:
    from pipelines.spec import Spec

Result = dict[str, Any]
DEFAULT_SPEC = Path("experiment.yaml")
RunOption = Annotated[str | None, Option("--run", help="A run's name or folder. Default: the last trained.")]


@dataclass
class Shared:
    spec: Annotated[Path | None, Option(help="The YAML spec. Default: experiment.yaml.")] = None
    workspace: Annotated[Path | None, Option(help="Where artifacts go. Default: ./workspace.")] = None
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Set a key of the spec.")
    ] = None
    data: Annotated[Path | None, Option(help="A data folder, in place of a spec.")] = None
    rgb: Annotated[Path | None, Option(help="The RGB folder or video.")] = None
    thermal: Annotated[Path | None, Option(help="The thermal folder or video.")] = None
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False

    def load(self, flags: dict[str, Any] | None = None, implicit_spec: bool = True) -> "Spec":
        """The spec under `--set` and a command's own `flags` (dotted keys; None means not given)."""
        from pipelines.spec import load_spec
        from pipelines.spec.yaml_text import parse_yaml

        overrides: dict[str, Any] = {}
        if self.data or self.rgb or self.thermal:
            places = {"root": self.data, "rgb": self.rgb, "thermal": self.thermal}
            overrides = {f"data.{key}": path and path.resolve() for key, path in places.items()}
        for setting in self.settings or ():
            key, equals, value = setting.partition("=")
            if not equals:
                raise InputError(f"--set {setting}: has no value.", "Write it as key=value.")
            overrides[key.strip()] = parse_yaml(value, f"--set {key}")
        flags = {"workspace": self.workspace and self.workspace.resolve(), **(flags or {})}
        overrides |= {key: value for key, value in flags.items() if value is not None}
        return load_spec(
            self.spec or (DEFAULT_SPEC if implicit_spec and DEFAULT_SPEC.exists() else None), overrides
        )


def as_command(work: Callable[..., Result], display: Callable[[Result], None]) -> Callable[..., None]:
    """Join a command module's `command(shared, ...)` and `display(result)` into a Typer callback."""
    shared = inspect.signature(Shared).parameters

    def callback(**given: Any) -> None:
        options = Shared(**{name: given.pop(name) for name in shared})
        status = 0
        try:
            # Libraries print as they please; standard output is kept for the result.
            with explained(), contextlib.redirect_stdout(sys.stderr):
                result = work(options, **given)
        except RgbtError as error:
            from pipelines.progress import say

            say(f"Error: {error}", "red")
            result = {**error.details, "error": error.cause, "remedy": error.remedy}
            status = error.exit_status
        if os.environ.get("RANK", "0") != "0":
            raise Exit(status)
        if options.as_json:
            from pipelines.files import to_json

            print(to_json(result).decode())
        elif not status:
            display(result)
        raise Exit(status)

    own = list(inspect.signature(work).parameters.values())[1:]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    callback.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    callback.__annotations__ = {each.name: each.annotation for each in parameters}
    callback.__doc__ = work.__doc__
    return callback
