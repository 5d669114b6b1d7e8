"""Results for people, on standard output. Users' text is never read as markup."""

from collections.abc import Iterable, Sequence


def show(message: str) -> None:
    from pipelines.progress import printable

    print(printable(message))


def show_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from pipelines.progress import printable

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for heading in headings:
        table.add_column(Text(printable(heading)), overflow="fold")
    for row in rows:
        table.add_row(*(Text("-" if cell is None else printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(Text(printable(title), "bold"), soft_wrap=True)
    with console.capture() as drawn:
        console.print(table)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))
