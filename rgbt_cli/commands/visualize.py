"""`rgbt visualize`."""

from typing import Annotated

from typer import Option

from rgbt_cli.commands import eval as scoring
from rgbt_cli.console import show
from rgbt_cli.options import Result, Shared, run_names


def command(
    shared: Shared,
    run: Annotated[
        list[str] | None,
        Option(
            help="A run or bundle; repeat to stack several. Default: the last trained.",
            autocompletion=run_names,
        ),
    ] = None,
    split: scoring.SplitOption = None,
    checkpoint: scoring.CheckpointOption = "best",
    score: Annotated[float, Option(help="The lowest score drawn.")] = 0.4,
    min_area: Annotated[float, Option(help="The smallest box drawn, in square pixels.")] = 150,
    frames: Annotated[int, Option(help="How many of the worst frames to draw.")] = 12,
    pair: Annotated[
        list[str] | None, Option(help="Draw this pair instead of the worst; may be repeated.")
    ] = None,
    device: scoring.DeviceOption = "auto",
) -> Result:
    """Draw the worst frames, and write the offline HTML report."""
    from pipelines.stages.visualize import visualize

    spec_data = scoring.names_data(shared)
    return visualize(
        shared.load(), run, split, checkpoint, score, min_area, frames, pair or (), device, spec_data
    )


def display(result: Result) -> None:
    show(
        f"{len(result['files']) - 1} pictures{' (unchanged)' if result['reused'] else ''}: {result['folder']}"
    )
    show(f"Report: {result['report']}")
