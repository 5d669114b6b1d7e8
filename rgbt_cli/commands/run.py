"""`rgbt run`."""

from rgbt_cli.commands import bench, eval, train
from rgbt_cli.console import show
from rgbt_cli.options import Result, Shared
from rgbt_cli.recipe import Device, Gpus, Recipe


def command(shared: Shared, recipe: Recipe, device: Device = None, gpus: Gpus = 1) -> Result:
    """Register, split, train, eval, bench and visualize, redoing only what is stale."""
    from pipelines.stages.run import run

    return run(shared.load(recipe.keys(device)), gpus)


def display(result: Result) -> None:
    stages = result["stages"]
    for name, module in (("train", train), ("eval", eval), ("bench", bench)):
        module.display(stages[name])
        show("")
    show(f"Pictures: {stages['visualize']['folder']}")
    show(f"Report: {result['report']}")
