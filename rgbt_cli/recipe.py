"""The flags of the commands that train."""

from typing import Annotated, Any

from typer import Option

from rgbt_cli.completion import choice

Fusion = Annotated[
    str | None,
    choice(
        "rgb, thermal, add, mul, mfb, bgf, concat or mid.",
        "rgb",
        "thermal",
        "add",
        "mul",
        "mfb",
        "bgf",
        "concat",
        "mid",
    ),
]
Gate = Annotated[bool | None, Option("--gate/--no-gate", help="The paper's sigmoid gate.")]
Backbone = Annotated[str | None, Option(help="A timm model name.")]
Preset = Annotated[str | None, choice("default, paper, small or demo.", "default", "paper", "small", "demo")]
Epochs = Annotated[int | None, Option(help="Default: the preset's, scaled to the data.")]
Seed = Annotated[int | None, Option(help="The training seed.")]
Device = Annotated[str | None, choice("auto, cpu, cuda or cuda:N.", "auto", "cpu", "cuda")]
Gpus = Annotated[int, Option(min=1, help="Train on this many of the machine's GPUs.")]

_KEYS = (
    "preset",
    "model.fusion",
    "model.gate",
    "model.backbone",
    "train.epochs",
    "train.seed",
    "train.device",
)


def recipe_flags(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's arguments as keys of the spec."""
    return {key: arguments.get(key.rpartition(".")[2]) for key in _KEYS}
