"""`rgbt compare`."""

from itertools import groupby
from typing import Annotated

from typer import Argument

from rgbt_cli.commands import eval as scoring
from rgbt_cli.console import show, show_table
from rgbt_cli.options import Result, Shared, run_names


def command(
    shared: Shared,
    runs: Annotated[
        list[str],
        Argument(
            metavar="RUN",
            help="Two or more runs or bundles; the first is the baseline.",
            autocompletion=run_names,
        ),
    ],
    split: scoring.SplitOption = None,
    protocol: scoring.ProtocolOption = "coco",
    checkpoint: scoring.CheckpointOption = "best",
    drop: scoring.DropOption = None,
    shift: scoring.ShiftOption = 0,
    device: scoring.DeviceOption = "auto",
) -> Result:
    """Show the differences between runs, with paired bootstrap intervals."""
    from pipelines.stages.compare import compare

    spec_data = scoring.names_data(shared)
    return compare(shared.load(), runs, split, checkpoint, protocol, drop, shift, device, spec_data)


def display(result: Result) -> None:
    from pipelines.reporting.score_tables import comparison_table

    table = comparison_table(result)
    show(table.title)
    # Runs' names are long: as a column they would not fit a narrow terminal.
    for run, rows in groupby(table.rows, lambda row: row[0]):
        show_table(f"\n{run}", table.headings[1:], [row[1:] for row in rows])
    show("\n".join(["", *table.notes]))
    show(f"As Markdown, CSV and LaTeX: {result['folder']}")
