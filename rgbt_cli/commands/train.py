"""`rgbt train`."""

from typing import Annotated

from typer import Option

from rgbt_cli.console import show
from rgbt_cli.options import Result, Shared


def command(
    shared: Shared,
    fusion: Annotated[str | None, Option(help="rgb, thermal, add, mul, mfb, bgf, concat or mid.")] = None,
    gate: Annotated[bool | None, Option("--gate/--no-gate", help="The paper's sigmoid gate.")] = None,
    backbone: Annotated[str | None, Option(help="A timm model name.")] = None,
    preset: Annotated[str | None, Option(help="default, paper, small or demo.")] = None,
    epochs: Annotated[int | None, Option(help="Default: the preset's.")] = None,
    seed: Annotated[int | None, Option(help="The training seed.")] = None,
    device: Annotated[str | None, Option(help="auto, cpu, cuda or cuda:N.")] = None,
    gpus: Annotated[int, Option(min=1, help="Train on this many of the machine's GPUs.")] = 1,
) -> Result:
    """Train a detector, or resume the same training."""
    from pipelines.stages.train import train

    model = {"model.fusion": fusion, "model.gate": gate, "model.backbone": backbone, "preset": preset}
    schedule = {"train.epochs": epochs, "train.seed": seed, "train.device": device}
    return train(shared.load(model | schedule), processes=gpus)


def display(result: Result) -> None:
    score = "" if result["val_ap50"] is None else f", val AP50 {100 * result['val_ap50']:.1f}"
    show(f"Run {result['run']}{' (already trained)' if result['reused'] else ''}: {result['folder']}")
    show(f"Best epoch {result['best_epoch']} of {result['epochs']}{score}")
    show(f"{result['images_per_second']:.1f} images a second")
