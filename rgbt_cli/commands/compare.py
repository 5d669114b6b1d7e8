"""`rgbt compare`."""

from typing import Annotated

from typer import Argument

from rgbt_cli.commands import eval as scoring
from rgbt_cli.console import show
from rgbt_cli.options import Result, Shared


def command(
    shared: Shared,
    runs: Annotated[
        list[str], Argument(metavar="RUN RUN...", help="Runs or bundles; the first is the baseline.")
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

    scoring.show_with_notes(comparison_table(result))
    show(f"As Markdown, CSV and LaTeX: {result['folder']}")
