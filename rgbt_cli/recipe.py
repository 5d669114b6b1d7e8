"""The flags of the commands that train."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from rgbt_cli.completion import choice

_OPERATORS = ("rgb", "thermal", "add", "mul", "mfb", "bgf", "concat", "failover", "mid")

Fusion = Annotated[str | None, choice(f"{', '.join(_OPERATORS[:-1])} or {_OPERATORS[-1]}.", *_OPERATORS)]
Gate = Annotated[bool | None, Option("--gate/--no-gate", help="The paper's sigmoid gate.")]
Backbone = Annotated[str | None, Option(help="A timm model name.")]
Preset = Annotated[str | None, choice("default, paper, small or demo.", "default", "paper", "small", "demo")]
Epochs = Annotated[int | None, Option(help="Default: the preset's, scaled to the data.")]
Seed = Annotated[int | None, Option(help="The training seed.")]
Device = Annotated[str | None, choice("auto, cpu, cuda or cuda:N.", "auto", "cpu", "cuda")]
Gpus = Annotated[int, Option(min=1, help="Train on this many of the machine's GPUs.")]


@dataclass
class Recipe:
    fusion: Fusion = None
    gate: Gate = None
    backbone: Backbone = None
    preset: Preset = None
    epochs: Epochs = None
    seed: Seed = None

    def keys(self, device: str | None = None) -> dict[str, Any]:
        """The flags as keys of the spec."""
        model = {"model.fusion": self.fusion, "model.gate": self.gate, "model.backbone": self.backbone}
        train = {"train.epochs": self.epochs, "train.seed": self.seed, "train.device": device}
        return {"preset": self.preset, **model, **train}
