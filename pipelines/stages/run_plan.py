"""Which run a spec asks for, and freezing everything that the run needs into its folder."""

import re
import urllib.error
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pipelines import __version__
from pipelines.data.images import read_frame, read_pairs
from pipelines.data.records import SUBSETS, Dataset, Pair, Split, images_fingerprint, labels_fingerprint
from pipelines.data.sampling import evenly
from pipelines.errors import InputError
from pipelines.files import file_digest, fingerprint, write_bytes, write_json
from pipelines.portable.card import ModelCard
from pipelines.portable.preprocess import fitted
from pipelines.portable.realignment import Realignment
from pipelines.portable.rig import Rig
from pipelines.portable.thermal import ThermalMapping
from pipelines.runs import Run, find_run
from pipelines.spec import Spec
from pipelines.spec.train import MACHINE_KEYS
from pipelines.spec.yaml_text import to_yaml
from pipelines.stages.register import load_aligned
from pipelines.stages.split import load_split
from pipelines.training.plan import input_size
from pipelines.workspace import Artifact, differences, locked

MAPPING_FRAMES = 64
REALIGNMENT_PAIRS = 256
NOT_TRAINED_ON = ("model.realign", "anchor", "test ", *(f"{subset} conditions" for subset in SUBSETS))
"""The settings and inputs that leave the weights as they are, by the start of their names."""
RECORDED_PACKAGES = ("torch", "timm", "mmdet", "mmengine", "numpy")


@dataclass
class RunPlan:
    spec: Spec
    dataset: Dataset
    rigs: dict[str, Rig]
    split: Split
    settings: dict[str, Any]
    inputs: dict[str, str]

    @property
    def pairs(self) -> list[Pair]:
        return self.dataset.select(self.split.train)

    @property
    def name(self) -> str:
        """Other settings or data give another name, so that no run continues or overwrites another."""
        model = self.spec.model
        words = [model.fusion, *["gate"] * model.gate, model.backbone.partition(".")[0]]
        return re.sub(r"[^\w-]", "_", "-".join([*words, fingerprint([self.settings, self.inputs])[:8]]))

    def card(self) -> ModelCard:
        """All that training needs. `freeze` adds the realignment, which takes seconds to fit."""
        from pipelines.models.detector import operator_named, strides_of

        model, pairs = self.spec.model, self.pairs
        cameras = list(operator_named(model.fusion).cameras)
        dropout = self.spec.train.augment.dropout_by_camera
        sample = pairs[:: -(-len(pairs) // MAPPING_FRAMES)]
        return ModelCard(
            self.dataset.classes,
            input_size(model, pairs),
            strides_of(model),
            cameras,
            [camera for camera in cameras if len(cameras) == 2 and dropout[camera]],
            ThermalMapping.fit(read_frame(pair.thermal, "thermal") for pair in sample),
            anchor=self.dataset.anchor,
        )

    def _realignment(self, card: ModelCard) -> Realignment | None:
        if not self.spec.model.realign or len(card.cameras) < 2:
            return None
        sample = evenly(self.pairs, REALIGNMENT_PAIRS)
        frames = zip(sample, read_pairs(sample), strict=True)
        aligned = (card.align(self.rigs[pair.rig], *raw) for pair, raw in frames)
        shrunk = ((fitted(rgb, card.input_wh), fitted(thermal, card.input_wh)) for rgb, thermal in aligned)
        return Realignment.fit(shrunk)

    def trains_like(self, run: Run) -> bool:
        """Whether `run` is whole, and differs only in what training never reads."""
        settings, inputs = run.manifest["settings"], run.manifest["inputs"]
        changed = differences(settings, self.settings) + differences(inputs, self.inputs)
        alike = all(name.startswith(NOT_TRAINED_ON) for name in changed)
        return alike and Artifact(run.folder).stale(settings, inputs) is None

    def freeze(self, folder: Path) -> Run:
        from pipelines.inference.hardware import describe

        card, origin = self.card(), self.spec.model.init_from
        card = card._replace(realignment=self._realignment(card))
        seen = {source.digest for pair in self.pairs for source in (pair.rgb, pair.thermal)}
        if origin and Path(origin).is_dir():
            seen |= Run(Path(origin)).trained_on
        versions = {"rgbt": __version__, **{name: version(name) for name in RECORDED_PACKAGES}}
        write_spec(self.spec, folder / "spec.yaml")
        self.dataset.save(folder / "dataset.json")
        self.split.save(folder / "split.json")
        write_json(folder / "rigs.json", {name: rig.to_dict() for name, rig in self.rigs.items()})
        write_json(folder / "trained-on.json", sorted(seen))
        write_json(folder / "environment.json", {"versions": versions, "hardware": describe()})
        write_json(folder / "model.json", card.to_dict())
        return Run(folder)


def write_spec(spec: Spec, path: Path) -> None:
    write_bytes(path, to_yaml(spec.plain()).encode())


def training_settings(spec: Spec) -> dict[str, Any]:
    """What decides the weights. Files count by their content, among the inputs."""
    return {
        "model": spec.model.plain(exclude={"init_from", "backbone_weights"}, exclude_defaults=True),
        "train": spec.train.plain(exclude=MACHINE_KEYS, exclude_defaults=True),
    }


def plan_run(spec: Spec) -> RunPlan:
    """Bring registration and the split up to date, and fingerprint the training that `spec` describes."""
    with locked(spec.workspace):
        dataset, rigs = load_aligned(spec)
        split = load_split(spec)
    dataset.pairs = [pair for pair in dataset.pairs if pair.truth is not None]
    if all(pair.labels.ignore.all() for pair in dataset.select(split.train)):
        raise InputError(
            f"The {len(split.train)} training pairs hold no box to learn from.",
            "`rgbt check` shows the labels that were found, and `rgbt split` how they were divided.",
        )
    inputs = {"classes": fingerprint(dataset.classes)}
    for subset in SUBSETS:
        pairs = dataset.select(getattr(split, subset))
        inputs[f"{subset} images"], inputs[f"{subset} labels"] = (
            images_fingerprint(pairs),
            labels_fingerprint(pairs),
        )
        inputs[f"{subset} registration"] = fingerprint(
            {key: rigs[key].to_dict() for key in {p.rig for p in pairs}}
        )
        inputs[f"{subset} conditions"] = fingerprint([(pair.sequence, pair.condition) for pair in pairs])
    if spec.model.realign:
        inputs["anchor"] = dataset.anchor
    if spec.model.init_from:
        origin = _local_origin(spec.model.init_from, spec.workspace)
        spec = spec.changed({"model.init_from": str(origin)})
        inputs["init_from"] = file_digest(Run(origin).weights() if origin.is_dir() else origin)
    if spec.model.backbone_weights:
        inputs["backbone_weights"] = file_digest(_existing(spec.model.backbone_weights))
    return RunPlan(spec, dataset, rigs, split, training_settings(spec), inputs)


def _existing(path: str) -> Path:
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such file of weights.", "Check the path.")
    return Path(path)


def _local_origin(origin: str, workspace: Path) -> Path:
    if origin.endswith(".safetensors"):
        raise InputError(
            f"model.init_from: {origin} holds weights alone, with no record of the frames they trained on.",
            "Give the run's name or folder; a backbone's file goes in model.backbone_weights.",
        )
    if not origin.startswith(("http://", "https://")):
        return Path(origin) if Path(origin).is_file() else find_run(workspace, origin).folder
    path = workspace / "downloads" / f"{fingerprint(origin)}.pth"
    with locked(path.parent):
        if not path.exists():
            from torch.hub import download_url_to_file

            try:
                download_url_to_file(origin, str(path), progress=False)
            except urllib.error.URLError as error:
                raise InputError(
                    f"model.init_from: could not download {origin} ({error.reason}).",
                    "Check the address, or download the file and give its path.",
                ) from None
    return path
