"""What the shell offers as an option's value. Where it is offered nothing, it lists files."""

from collections.abc import Callable
from typing import Any

from typer import Option


def one_of(*words: str) -> Callable[[], list[str]]:
    return lambda: list(words)


def choice(description: str, *words: str) -> Any:
    """An option whose usual values are `words`. The stage, and not the parser, refuses others."""
    return Option(help=description, autocompletion=one_of(*words))
