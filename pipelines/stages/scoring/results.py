"""Detecting on a selection, and keeping its figures and detections for as long as they are fresh."""

from pathlib import Path
from typing import Any

from pipelines import progress
from pipelines.data.images import verify_unchanged
from pipelines.errors import InputError
from pipelines.files import fingerprint
from pipelines.metrics.coco_writing import write_annotations, write_detections
from pipelines.metrics.columns import DetectionColumns
from pipelines.metrics.exchange import Annotations, read_detections
from pipelines.metrics.summary import summarise
from pipelines.portable.coco_stream import DETECTIONS
from pipelines.reporting.plots import pr_curves
from pipelines.reporting.score_tables import score_table
from pipelines.reporting.tables import write_table
from pipelines.stages.scoring.pairs import (
    Selection,
    labels_by_name,
)
from pipelines.workspace import Artifact, locked


def score(selection: Selection, drop: str | None = None, shift: int = 0) -> dict[str, Any]:
    """The stored figures, computed first if they are stale."""
    model, val = selection.model, Selection(selection.model, selection.data, "val")
    if shift and abs(shift) >= (width := min(pair.aligned_wh[0] for pair in selection.pairs)):
        raise InputError(f"--shift {shift}: the frames are only {width} pixels wide.", "Use a smaller shift.")
    verify_unchanged(selection.pairs)
    settings = {"split": selection.subset, "checkpoint": model.checkpoint, "drop": drop, "shift": shift}
    inputs = {
        "model": "+".join(m.fingerprint for m in model.members),
        "pairs": selection.fingerprint,
        "val": val.fingerprint,
    }

    def build(folder: Path) -> dict[str, Any]:
        # A deployed threshold is fixed beforehand, so it comes from val with both cameras as they are.
        is_val = selection.subset == "val" and not drop and not shift
        chosen = score(val)["threshold"] if val.pairs and not is_val else None
        found, because = _detect(selection, drop, shift), selection.optimistic_because()
        result = {
            "name": model.name,
            "run": model.runs[0].name if model.runs else None,
            **settings,
            "backend": model.loaded.backend.name,
            **summarise(selection.reference, found, chosen and chosen["score"]),
            "optimistic": because is not None,
            "optimistic_because": because,
            "near_duplicates": selection.near_duplicates(),
            "excluded": len(selection.listed) - len(selection.pairs),
            "unscored_classes": selection.unscored_classes,
        }
        on_val = result["threshold"] and (chosen or is_val)
        result["threshold"] = {**result["threshold"], "chosen_on": "val"} if on_val else None
        write_annotations(folder / "annotations.json", selection.reference)
        write_detections(folder / DETECTIONS, found)
        write_table(score_table(result), folder / "scores")
        pr_curves(result["pr_curves"], folder / "pr-curves.png")
        return result

    folder = model.home / _variant(selection, drop, shift)
    return {**Artifact(folder, f"eval {folder.name}").ensure(settings, inputs, build), "folder": str(folder)}


def score_each(selections: list[Selection], drop: str | None = None, shift: int = 0) -> list[dict[str, Any]]:
    """Score several models with one in memory at a time. Models of the same name are numbered."""
    names, scores = [selection.model.name for selection in selections], []
    for number, (selection, name) in enumerate(zip(selections, names, strict=True), 1):
        scores.append(
            {
                **score(selection, drop, shift),
                "name": name if names.count(name) == 1 else f"{name} ({number})",
            }
        )
        if len(selections) > 1:
            selection.model.unload()
    return scores


def scores_fingerprint(scores: list[dict[str, Any]]) -> str:
    """Changes whenever the figures, or the frames and weights behind them, do."""
    return fingerprint([(each["name"], Artifact(Path(each["folder"])).manifest()) for each in scores])


def stored_detections(selection: Selection, result: dict[str, Any]) -> DetectionColumns:
    """The detections behind what `score` returned."""
    labels = {str(label + 1): label for label in range(len(selection.classes))}
    with locked(Path(result["folder"])):
        return read_detections(Path(result["folder"], DETECTIONS), Annotations(selection.reference, labels))


def _variant(selection: Selection, drop: str | None, shift: int) -> str:
    model, key = selection.model, selection.data.key
    last = "last" if model.checkpoint == "last" else ""
    parts = [
        selection.subset,
        last,
        drop and f"drop-{drop}",
        shift and f"shift{shift:+}",
        model.backend,
        key and f"data-{key}",
    ]
    return "-".join(str(part) for part in parts if part)


def _detect(selection: Selection, drop: str | None, shift: int) -> DetectionColumns:
    from pipelines.inference.model import detect_pairs

    model, pairs = selection.model.loaded, selection.pairs
    detected = detect_pairs(model, pairs, selection.data.rigs, drop, shift)
    found = DetectionColumns.of(
        list(progress.track(detected, f"Detecting on {selection.subset}", len(pairs)))
    )
    label = labels_by_name(list(model.card.classes), selection.classes)[found.label]
    # Rounded before scoring, so that the file stays small and gives exactly these figures.
    return DetectionColumns(found.image, label, found.xywh.round(3), found.score.round(7)).select(label >= 0)
