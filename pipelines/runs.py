"""A training run's folder: everything that later commands need, frozen when it started."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pipelines.data.records import Dataset, Pair, Split
from pipelines.errors import InputError
from pipelines.files import read_json
from pipelines.portable.card import ModelCard
from pipelines.portable.rig import Rig
from pipelines.spec import Spec, load_frozen_spec
from pipelines.workspace import MANIFEST, Artifact

LATEST = "latest.json"


@dataclass(frozen=True)
class Run:
    """The manifest is written when training ends, so a run that has one is complete."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def manifest(self) -> dict[str, Any]:
        manifest = Artifact(self.folder).manifest()
        if manifest is None:
            raise InputError(
                f"{self.folder} is not a completed run.", "Run the same `rgbt train` again to finish it."
            )
        return manifest

    @cached_property
    def spec(self) -> Spec:
        return load_frozen_spec(self.folder / "spec.yaml")

    @cached_property
    def card(self) -> ModelCard:
        return ModelCard.from_dict(read_json(self.folder / "model.json"))

    @cached_property
    def dataset(self) -> Dataset:
        """The labelled pairs: raw frames, with boxes in the aligned frame."""
        return Dataset.load(self.folder / "dataset.json")

    @cached_property
    def split(self) -> Split:
        return Split.load(self.folder / "split.json")

    @cached_property
    def rigs(self) -> dict[str, Rig]:
        """By the name in each pair's `rig`."""
        return {name: Rig.from_dict(rig) for name, rig in read_json(self.folder / "rigs.json").items()}

    @cached_property
    def trained_on(self) -> frozenset[str]:
        """The digests of the frames that this model, or any that it started from, trained on."""
        return frozenset(read_json(self.folder / "trained-on.json"))

    @property
    def history(self) -> list[dict[str, Any]]:
        """A row an epoch: `epoch`, `loss`, `lr`, `seconds` and, where validated, `val_ap` and `val_ap50`."""
        return list(read_json(self.folder / "history.json"))

    def weights(self, checkpoint: str = "best") -> Path:
        """`best` is chosen on val; `last` is the final epoch's."""
        return self.folder / f"{checkpoint}.safetensors"

    def pairs(self, subset: str) -> list[Pair]:
        return self.dataset.select(getattr(self.split, subset))


def completed_runs(workspace: Path) -> list[Run]:
    return [Run(path.parent) for path in sorted((workspace / "runs").glob(f"*/{MANIFEST}"))]


def find_run(workspace: Path, name: str | Path | None = None) -> Run:
    """A run by name or folder; by default the last that `train` completed outside `reproduce`."""
    if name is None:
        if not (workspace / LATEST).is_file():
            raise InputError(f"{workspace} holds no completed run.", "Run `rgbt train`, or pass --workspace.")
        name = read_json(workspace / LATEST)["run"]
    for folder in (workspace / "runs" / name, Path(name)):
        if (folder / "model.json").is_file():
            run = Run(folder.resolve())
            _ = run.manifest
            return run
    known = ", ".join(run.name for run in completed_runs(workspace)) or "none"
    raise InputError(f"There is no run '{name}' in {workspace}.", f"Completed runs: {known}.")
