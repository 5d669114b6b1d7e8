"""`rgbt status`."""

from rgbt_cli.console import show, show_table
from rgbt_cli.options import Result, Shared
from rgbt_cli.recipe import Recipe


def command(shared: Shared, recipe: Recipe) -> Result:
    """Show what is fresh or stale, and why."""
    from pipelines.stages.status import status

    return status(shared.load(recipe.keys()))


def display(result: Result) -> None:
    stages = [
        (name, "fresh" if stage["fresh"] else "stale", stage["reason"] or "")
        for name, stage in result["stages"].items()
    ]
    show_table(result["workspace"], ["Stage", "State", "Why"], stages)
    runs = [
        (
            run["run"] + " (latest)" * run["latest"],
            f"{run['best_epoch']} of {run['epochs']}",
            None if run["val_ap50"] is None else f"{100 * run['val_ap50']:.1f}",
        )
        for run in result["runs"]
    ]
    if runs:
        show_table("Runs", ["Name", "Best epoch", "Val AP50"], runs)
    if result["unfinished"]:
        show(f"Unfinished, and resumed by the command that started it: {', '.join(result['unfinished'])}")
