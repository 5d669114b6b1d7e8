"""Notes and progress bars, always on standard error and never read as markup."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

LOG_EVERY_S = 30
FIRST_PROCESS = os.environ.get("RANK", "0") == "0"
"""Of those that `torchrun` starts, the first alone speaks and writes."""
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
console.quiet = not FIRST_PROCESS


def printable(text: object) -> str:
    """Users' text with the control characters that a terminal would obey spelled out."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))


def say(message: str, style: str | None = None) -> None:
    console.print(printable(message), style=style)


def warn(message: str) -> None:
    say(f"Warning: {message}", "yellow")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@contextmanager
def bar(label: str, total: int | None, done: int = 0) -> Iterator[Callable[..., None]]:
    """Yield `advance(steps=1)`. Where there is no terminal, a line is logged now and then instead."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    with Progress(
        *columns,
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=2,
        redirect_stdout=False,
    ) as progress:
        task_id = progress.add_task(printable(label), total=total, completed=done)
        task, logged = progress.tasks[0], time.monotonic()

        def advance(steps: int = 1) -> None:
            nonlocal logged
            progress.advance(task_id, steps)
            if progress.disable and time.monotonic() - logged > LOG_EVERY_S:
                logged = time.monotonic()
                left = f"/{total}, {duration(task.time_remaining)} left" if task.time_remaining else ""
                say(f"{label}: {task.completed:.0f}{left}")

        yield advance


def track[T](items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    with bar(label, len(items) if total is None and isinstance(items, Sized) else total) as advance:
        for item in items:
            yield item
            advance()
