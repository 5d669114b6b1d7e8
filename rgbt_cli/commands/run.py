"""`rgbt run`."""

from rgbt_cli.commands import bench, eval, train
from rgbt_cli.console import show
from rgbt_cli.options import Result, Shared
from rgbt_cli.recipe import Backbone, Device, Epochs, Fusion, Gate, Gpus, Preset, Seed, recipe_flags


def command(
    shared: Shared,
    fusion: Fusion = None,
    gate: Gate = None,
    backbone: Backbone = None,
    preset: Preset = None,
    epochs: Epochs = None,
    seed: Seed = None,
    device: Device = None,
    gpus: Gpus = 1,
) -> Result:
    """Register, split, train, eval, bench and visualize, redoing only what is stale."""
    from pipelines.stages.run import run

    return run(shared.load(recipe_flags(locals())), gpus)


def display(result: Result) -> None:
    stages = result["stages"]
    for name, module in (("train", train), ("eval", eval), ("bench", bench)):
        module.display(stages[name])
        show("")
    show(f"Pictures: {stages['visualize']['folder']}")
    show(f"Report: {result['report']}")
