"""Carrying labels into the aligned frame."""

from collections import Counter
from dataclasses import replace

import numpy as np

from pipelines.data.records import Dataset, Pair
from pipelines.errors import InputError
from pipelines.portable.boxes import Truth, areas, clip
from pipelines.portable.rig import Rig

# With less of it in view than this, an object can neither be found fairly nor be called background.
MIN_VISIBLE = 0.25


def carry(
    dataset: Dataset, rigs: dict[str, Rig], rig_of: dict[str, str], drawn_on: dict[str, Rig]
) -> tuple[Dataset, dict[str, int]]:
    """The data set with each pair's rig and aligned boxes, and what became of the boxes.

    By pair id, `rig_of` names its rig, and `drawn_on` gives the rig whose aligned frame was labelled.
    """
    counts = Counter(kept=0, clipped=0, ignored=0, dropped=0)
    pairs = []
    for pair in dataset.pairs:
        name = rig_of[pair.id]
        rig, truth = rigs[name], pair.truth
        if truth is not None and len(truth.boxes):
            boxes = _moved(pair, rig, dataset.label_frame, drawn_on.get(pair.id, rig))
            if boxes is truth.boxes and rig.passes_through:
                counts["kept"] += len(boxes)
            else:
                truth = _clipped(truth._replace(boxes=boxes), rig.aligned_size(pair.thermal.size_wh), counts)
        pairs.append(replace(pair, truth=truth, rig=name, aligned_wh=rig.aligned_size(pair.thermal.size_wh)))
    anchor = "thermal" if dataset.label_frame == "thermal" else "rgb"
    return replace(dataset, pairs=pairs, label_frame="aligned", anchor=anchor), dict(counts)


def _moved(pair: Pair, rig: Rig, frame: str | None, drawn_on: Rig) -> np.ndarray:
    boxes = pair.labels.boxes
    if frame == "aligned":
        if all(pair.label_wh) and pair.label_wh != (size := drawn_on.aligned_size(pair.thermal.size_wh)):
            raise InputError(
                "The labels of '{}' are for a {}x{} frame, and its aligned frame is {}x{}.".format(
                    pair.id, *pair.label_wh, *size
                ),
                "Keep the labels beside the registration.json that `register --out` wrote with their frames.",
            )
        # Every aligned frame is a crop of the thermal one, so this is exact.
        return (
            boxes if drawn_on is rig else rig.to_aligned(drawn_on.from_aligned(boxes, "thermal"), "thermal")
        )
    if frame is None and not rig.passes_through:
        raise InputError(
            "The cameras are not aligned, and nothing tells which of them the boxes were drawn on.",
            "Set data.label_frame to rgb or thermal, or to aligned for frames that `register --out` wrote.",
        )
    return rig.to_aligned(boxes, frame or "thermal")


def _clipped(truth: Truth, size_wh: tuple[int, int], counts: Counter[str]) -> Truth:
    boxes = clip(truth.boxes, size_wh)
    visible = areas(boxes) / np.maximum(areas(truth.boxes), 1e-9)
    keep = (visible > 0.999) | ((boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= 1)
    slivers = keep & (visible < MIN_VISIBLE) & ~truth.ignore
    counts.update(
        kept=int(keep.sum()),
        clipped=int((keep & (visible <= 0.999)).sum()),
        ignored=int(slivers.sum()),
        dropped=int((~keep).sum()),
    )
    return truth._replace(boxes=boxes, ignore=truth.ignore | slivers).select(keep)
