"""The options that every command takes, and how a result or an error leaves the process."""

import contextlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Exit, Option

from pipelines.errors import InputError, RgbtError
from rgbt_cli.failures import explained

if TYPE_CHECKING:
    from pipelines.spec import Spec

Result = dict[str, Any]
DEFAULT_SPEC = Path("experiment.yaml")
_PLACES = ("root", "rgb", "thermal")
_COMPANIONS = ("annotations", "pair_table", "split_file")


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

    def load(self, flags: dict[str, Any] | None = None, implicit_spec: bool = True) -> Spec:
        """The spec under `--set` and a command's own `flags` (dotted keys; None means not given)."""
        from pipelines.spec import load_spec
        from pipelines.spec.yaml_text import parse_yaml

        self._check_paths()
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
        path = self.spec or (DEFAULT_SPEC if implicit_spec and DEFAULT_SPEC.exists() else None)
        try:
            spec = load_spec(path, overrides)
        except InputError as error:
            if path is None or not overrides:
                raise
            # A fault of the file's own is raised here. Otherwise the file is not to blame.
            load_spec(path)
            raise InputError(
                f"The command line: {error.cause.removeprefix(f'{path}: ')}", error.remedy
            ) from None
        if path and overrides.keys() & {f"data.{key}" for key in _PLACES}:
            return _without_companions(spec, load_spec(path), overrides)
        return spec

    def _check_paths(self) -> None:
        """Later messages would name the spec's keys, which the user did not write."""
        for flag, path in (("--data", self.data), ("--rgb", self.rgb), ("--thermal", self.thermal)):
            if path and not path.exists():
                raise InputError(f"{flag} {path}: does not exist.", "Check the path.")
        if self.workspace and self.workspace.is_file():
            raise InputError(f"--workspace {self.workspace}: is a file.", "Name a folder.")


def _without_companions(spec: Spec, in_file: Spec, overrides: dict[str, Any]) -> Spec:
    """Labels, pairs and a split describe the file's own frames, and not others that have the same names."""
    from pipelines.progress import say

    data, own = spec.data, in_file.data
    if not own.names_frames or all(getattr(data, key) == getattr(own, key) for key in _PLACES):
        return spec
    inherited = [key for key in _COMPANIONS if getattr(own, key) and f"data.{key}" not in overrides]
    for key in inherited:
        say(f"The spec's data.{key} is for other frames, so it is not used. To use it: --set data.{key}=PATH")
    return spec.changed({f"data.{key}": None for key in inherited})


def run_names(ctx: Context) -> list[str]:
    """For the shell to complete."""
    from pipelines.runs import completed_runs

    spec, workspace = (ctx.params.get(key) and Path(ctx.params[key]) for key in ("spec", "workspace"))
    try:
        return [run.name for run in completed_runs(Shared(spec, workspace).load().workspace)]
    except RgbtError, OSError:
        return []


RunOption = Annotated[
    str | None,
    Option("--run", help="A run's name or folder. Default: the last trained.", autocompletion=run_names),
]


def _report(error: RgbtError) -> int:
    from pipelines.progress import say

    say(f"Error: {error}", "red")
    return error.exit_status


def as_command(work: Callable[..., Result], display: Callable[[Result], None]) -> Callable[..., None]:
    """Join a command module's `command(shared, ...)` and `display(result)` into a Typer callback.

    An argument that is a dataclass becomes an option for each of its fields.
    """
    shared, *own = inspect.signature(work).parameters.values()
    groups: dict[str, Any] = {
        each.name: each.annotation for each in (shared, *own) if is_dataclass(each.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def callback(**given: Any) -> None:
        from pipelines.progress import FIRST_PROCESS

        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in fields[name]})
        status = 0
        try:
            # Libraries print as they please; standard output is kept for the result.
            with explained(), contextlib.redirect_stdout(sys.stderr):
                result = work(**given)
        except RgbtError as error:
            result = {**error.details, "error": error.cause, "remedy": error.remedy}
            status = _report(error)
        if not FIRST_PROCESS:
            raise Exit(status)
        try:
            with explained():
                if given[shared.name].as_json:
                    from pipelines.files import to_json

                    print(to_json(result).decode())
                elif not status:
                    display(result)
                sys.stdout.flush()
        except RgbtError as error:
            # Python would otherwise try the write again as it exits.
            with contextlib.suppress(OSError):
                sys.stdout.close()
            status = _report(error)
        raise Exit(status)

    flat = [each for one in (*own, shared) for each in fields.get(one.name, {one.name: one}).values()]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in flat]
    callback.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    callback.__annotations__ = {each.name: each.annotation for each in parameters}
    callback.__doc__ = work.__doc__
    return callback
