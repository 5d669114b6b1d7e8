"""Mistakes in the command line itself, which are found before any command runs."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from typer import BadParameter
from typer.core import TyperCommand, TyperGroup

# Typer exports only this subclass, and the base's module differs between its releases.
UsageError: Any = BadParameter.__base__
_AS_JSON = "rgbt.json"


@contextmanager
def _also_as_json(context: Any) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        if context.meta[_AS_JSON]:
            remedy = f"See `{(error.ctx or context).command_path} --help`."
            print(json.dumps({"error": error.format_message(), "remedy": remedy}))
        raise


class Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta[_AS_JSON] = "--json" in args
        own = {flag for parameter in self.get_params(ctx) for flag in parameter.opts}
        at = next((at for at, word in enumerate(args) if word in self.commands), 0)
        with _also_as_json(ctx):
            if at and args[0].startswith("-") and args[0] not in own:
                ctx.fail(f"Options go after the command: rgbt {shlex.join([*args[at:], *args[:at]])}")
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _also_as_json(ctx):
            return super().invoke(ctx)


class Command(TyperCommand):
    allow_extra_args = True

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        extra = super().parse_args(ctx, args)
        if extra and not ctx.resilient_parsing:
            ctx.fail(
                f"No option takes {shlex.join(extra)}. Each value follows its option, as in --data DIR, "
                "and a path with spaces needs quotes."
            )
        return extra
