"""`rgbt demo`."""

from typing import Annotated

from typer import Option

from pipelines.errors import InputError
from rgbt_cli.commands.run import display
from rgbt_cli.options import Result, Shared
from rgbt_cli.recipe import Device, Epochs, Fusion, Gate, Recipe, Seed

__all__ = ["command", "display"]


def command(
    shared: Shared,
    pairs: Annotated[int, Option(min=30, max=100_000, help="How many pairs to generate.")] = 240,
    fusion: Fusion = None,
    gate: Gate = None,
    epochs: Epochs = None,
    seed: Seed = None,
    device: Device = None,
) -> Result:
    """Run all stages on a generated street scene. Needs no data and no download."""
    from pipelines.stages.demo import demo

    if shared.data or shared.rgb or shared.thermal:
        raise InputError("demo generates its own data.", "For yours, use `rgbt run --data DIR`.")
    recipe = Recipe(fusion, gate, preset="demo", epochs=epochs, seed=seed)
    return demo(shared.load(recipe.keys(device), implicit_spec=False), pairs)
