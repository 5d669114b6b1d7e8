"""`rgbt reproduce`."""

from itertools import groupby
from typing import Annotated

from typer import Argument, Option

from rgbt_cli.commands.bench import HostOption, ResultOption
from rgbt_cli.completion import choice, one_of
from rgbt_cli.console import show, show_table
from rgbt_cli.options import Result, Shared


def command(
    shared: Shared,
    table: Annotated[
        str,
        Argument(
            help="table1 (operators), table2 (the gate) or table3 (speed).",
            autocompletion=one_of("table1", "table2", "table3"),
        ),
    ],
    seeds: Annotated[int, Option(help="Trainings for each cell. Table 3 needs only the first.")] = 3,
    preset: Annotated[
        str | None,
        choice("Default: paper, or demo where there is no data.", "default", "paper", "small", "demo"),
    ] = None,
    backbones: Annotated[str | None, Option(help="timm model names, separated by commas.")] = None,
    jobs: Annotated[int | None, Option(min=1, help="Trainings at once. Default: one a GPU or core.")] = None,
    device: Annotated[
        list[str] | None, Option(help="cpu, cuda or cuda:N; for table3 also tx2, xavier or orin. Repeatable.")
    ] = None,
    host: HostOption = None,
    result: ResultOption = None,
) -> Result:
    """Train and measure the grid of one of the paper's tables."""
    from pipelines.stages.paper.grid import recipe_name
    from pipelines.stages.reproduce import reproduce

    # Loading again under the recipe's preset keeps every key that the user set.
    preset = recipe_name(shared.load(), preset)
    names = None if backbones is None else [name.strip() for name in backbones.split(",")]
    return reproduce(shared.load({"preset": preset}), table, seeds, preset, names, jobs, device, host, result)


def display(result: Result) -> None:
    table = result["table"]
    # A table for each device and backbone fits a narrow terminal.
    first = list(table["headings"]).index("Fusion")
    show(table["title"])
    for group, rows in groupby(table["rows"], lambda row: row[:first]):
        show_table(f"\n{', '.join(group)}", table["headings"][first:], [row[first:] for row in rows])
    show("\n".join(["", *table["notes"], f"Runs: {result['runs_folder']}", *result["files"]]))
