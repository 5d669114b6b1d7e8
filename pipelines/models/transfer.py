"""Starting from another model's weights: one of our runs, or an MMDetection TOOD checkpoint."""

import pickle
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from pipelines import progress
from pipelines.errors import InputError
from pipelines.files import write_json
from pipelines.models.checkpoint import read_weights
from pipelines.models.detector import Detector
from pipelines.runs import Run

CLASS_LAYER = "bbox_head.tood_cls."


class _Inert:
    """Stands in for the logging objects that mmengine pickles beside the weights."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def read_checkpoint(path: Path) -> tuple[dict[str, Tensor], list[str]]:
    """The weights and class names. Nothing that the file names is imported or called."""
    if path.is_dir():
        return read_weights(Run(path).weights()), Run(path).card.classes
    try:
        named = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else []
        with torch.serialization.safe_globals([(type("Inert", (_Inert,), {}), name) for name in named]):
            stored = torch.load(path, map_location="cpu", weights_only=True)
        meta = stored.get("meta", {})
        known = meta.get("dataset_meta", meta)
        weights = {
            name.removeprefix("module."): each for name, each in stored.get("state_dict", stored).items()
        }
        return weights, list(known.get("classes") or known.get("CLASSES") or ())
    except pickle.UnpicklingError, RuntimeError, EOFError, AttributeError, KeyError, IndexError, ValueError:
        raise InputError(
            f"{path}: is damaged, is no checkpoint, or cannot be read without running code from it.",
            "Give model.init_from a run or an MMDetection TOOD checkpoint.",
        ) from None


def transfer(
    detector: Detector, weights: dict[str, Tensor], classes: list[str], wanted: list[str]
) -> dict[str, Any]:
    """Copy what fits, classes by name, and report what was and was not loaded."""
    own, loaded = detector.state_dict(), []
    rows = {name.casefold(): row for row, name in enumerate(classes)}
    mapped = {row: rows[name.casefold()] for row, name in enumerate(wanted) if name.casefold() in rows}
    for name, target in own.items():
        # Both trunks of `mid` start from a single one.
        plain = name.replace("backbone.rgb.", "backbone.").replace("backbone.thermal.", "backbone.")
        source = weights.get(name, weights.get(plain))
        if not isinstance(source, Tensor):
            continue
        if source.ndim == target.ndim == 4 and (source.shape[1], target.shape[1]) == (3, 4):
            layer = nn.Conv2d(3, len(source), 1)
            layer.weight = nn.Parameter(source.float())
            source = detector.fusion.adapt(layer, []).weight.detach()
        elif source.ndim == target.ndim == 4 and (source.shape[1], target.shape[1]) == (4, 3):
            # From `concat`: the thermal kernel is shared among the colours, so the response to grey is kept.
            source = source[:, :3] + source[:, 3:] / 3
        if name.startswith(CLASS_LAYER):
            if source.shape[1:] == target.shape[1:] and len(source) == len(classes):
                target[list(mapped)] = source[list(mapped.values())].to(target.dtype)
                loaded.append(name)
        elif source.shape == target.shape:
            target.copy_(source)
            loaded.append(name)
    return {
        "loaded": loaded,
        "fresh": [name for name in own if name not in loaded and not name.endswith("num_batches_tracked")],
        "classes": [wanted[row] for row in mapped] if f"{CLASS_LAYER}weight" in loaded else [],
    }


def start_from(detector: Detector, run: Run) -> None:
    """Load `model.init_from`, which by now is a local path, and leave the report in the run."""
    origin = Path(run.spec.model.init_from or "")
    report = transfer(detector, *read_checkpoint(origin), run.card.classes)
    loaded, fresh = (Counter(name.split(".")[0] for name in report[key]) for key in ("loaded", "fresh"))
    if fresh["backbone"] > loaded["backbone"] / 10:
        raise InputError(
            f"{origin}: its backbone does not fit model.backbone '{detector.spec.backbone}'.",
            "Use the backbone that it was trained with; MMDetection's COCO TOOD has resnet50.",
        )
    parts = ", ".join(f"{part} {loaded[part]}/{loaded[part] + fresh[part]}" for part in loaded | fresh)
    progress.say(
        f"Tensors loaded from {origin}: {parts}. Classes kept: {', '.join(report['classes']) or 'none'}."
    )
    if fresh["bbox_head"] > loaded["bbox_head"]:
        progress.warn(
            "The head has another shape and starts afresh; match model.channels and head_convs to keep it."
        )
    if not progress.console.quiet:
        write_json(run.folder / "init-report.json", report)
