"""`rgbt train`."""

from rgbt_cli.console import show
from rgbt_cli.options import Result, Shared
from rgbt_cli.recipe import Device, Gpus, Recipe


def command(shared: Shared, recipe: Recipe, device: Device = None, gpus: Gpus = 1) -> Result:
    """Train a detector, or resume the same training."""
    from pipelines.stages.train import train

    return train(shared.load(recipe.keys(device)), processes=gpus)


def display(result: Result) -> None:
    score = "" if result["val_ap50"] is None else f", val AP50 {100 * result['val_ap50']:.1f}"
    show(f"Run {result['run']}{' (already trained)' if result['reused'] else ''}: {result['folder']}")
    show(f"Best epoch {result['best_epoch']} of {result['epochs']}{score}")
    show(f"{result['images_per_second']:.1f} images a second")
