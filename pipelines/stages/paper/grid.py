"""Which data, recipe and backbones a table is made with."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pipelines.errors import InputError
from pipelines.spec import Spec
from pipelines.stages.check import load_dataset
from pipelines.stages.demo import ensure_scene
from pipelines.stages.paper import published

PAPER_BACKBONES = ("resnet50.tv_in1k", "convnext_tiny.fb_in1k")
MINI_BACKBONES = ("resnet_mini", "convnext_mini")
PAPER_RECIPES: dict[str | None, dict[str, Any]] = {
    "resnet": {"model.freeze_stem": True, "model.drop_path": 0},
    "convnext": {"model.freeze_stem": False, "model.drop_path": 0.4},
}


class Cell(NamedTuple):
    backbone: str
    fusion: str
    gate: bool
    seed: int

    def __str__(self) -> str:
        return f"{self.backbone} {self.fusion}{' + gate' * self.gate}, seed {self.seed}"


@dataclass(frozen=True)
class Grid:
    """`folder` receives the tables. The runs are in `spec.workspace`."""

    spec: Spec
    backbones: Sequence[str]
    folder: Path
    data_name: str

    def cells(self, table: str, seeds: int) -> list[Cell]:
        """Seed by seed, so that an interrupted grid already holds a whole table with fewer seeds."""
        first = self.spec.train.seed
        return [
            Cell(backbone, fusion, gate, seed)
            for seed in range(first, first + seeds)
            for backbone in self.backbones
            for fusion, gate in published.GRIDS[table]
        ]

    def spec_of(self, cell: Cell) -> Spec:
        recipe = PAPER_RECIPES.get(published.family(cell.backbone), {}) if self.spec.preset == "paper" else {}
        model = {"model.backbone": cell.backbone, "model.fusion": cell.fusion, "model.gate": cell.gate}
        return self.spec.changed({**recipe, **model, "train.seed": cell.seed})


def file_name(text: object) -> str:
    return re.sub(r"[^\w.]+", "-", str(text))


def recipe_name(spec: Spec, preset: str | None = None) -> str:
    """The preset that was asked for; failing that, the paper's, or the demo's where there is no data."""
    return preset or (
        spec.preset if spec.preset != "default" else "paper" if spec.data.names_frames else "demo"
    )


def make_grid(spec: Spec, preset: str | None, backbones: Sequence[str] | None) -> Grid:
    if backbones is not None and (not all(backbones) or len(set(backbones)) != max(1, len(backbones))):
        raise InputError("--backbones: a name is empty or repeated.", "Write, say, resnet18,convnext_tiny.")
    spec = spec.changed({"preset": recipe_name(spec, preset)})
    folder = spec.workspace / "reproduce"
    if not spec.data.names_frames:
        # A workspace of its own keeps the demo from displacing a user's registration, split and tables.
        scene = ensure_scene(folder / "demo" / "scene")
        spec = spec.changed({"workspace": scene.parent, "data.root": scene})
        return Grid(spec, backbones or MINI_BACKBONES, scene.parent, "the generated demo scene")
    if not spec.data.classes and (cars := [c for c in load_dataset(spec).classes if c.casefold() == "car"]):
        spec = spec.changed({"data.classes": cars})
    backbones = backbones or (MINI_BACKBONES if spec.preset == "demo" else PAPER_BACKBONES)
    return Grid(spec, backbones, folder, str((spec.data.root or spec.data.rgb or Path()).name))
