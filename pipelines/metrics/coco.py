"""COCO's average precision and recall. A figure with no box to find is None, where pycocotools gives -1."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pipelines.metrics.columns import DetectionColumns, TruthColumns
from pipelines.metrics.matching import ANY_SIZE, FALSE_ALARM, HIT, Matches, match
from pipelines.portable.boxes import Detections, Truth

IOUS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
SIZES = {"all": ANY_SIZE, "small": (0.0, 32.0**2), "medium": (32.0**2, 96.0**2), "large": (96.0**2, 1e10)}
AT_IOUS = {"ap": slice(0, 10), "ap50": slice(0, 1), "ap75": slice(5, 6)}


def coco_scores(
    truths: Sequence[Truth], detections: Sequence[Detections], classes: Sequence[str]
) -> dict[str, Any]:
    """`ap`, `ap50`, `ap75` and the rest of `coco_summary`, for one truth and one result a frame."""
    if len(truths) != len(detections):
        raise ValueError(f"{len(truths)} frames have truth, but {len(detections)} have detections")
    matches = coco_matches(TruthColumns.of(truths), DetectionColumns.of(detections), len(classes))
    return coco_summary(matches, classes)


def coco_matches(truth: TruthColumns, detections: DetectionColumns, classes: int) -> Matches:
    return match(truth, detections, classes, IOUS, list(SIZES.values()))


def coco_summary(matches: Matches, classes: Sequence[str]) -> dict[str, Any]:
    """COCO's twelve figures, AP by class and size, and precision at IoU 0.5 for each of `RECALLS`."""
    boxes = np.stack([np.bincount(matches.truth.label[at], minlength=len(classes)) for at in matches.counted])
    precision = np.array(
        [
            [_precision(outcome[:, matches.of_class(label)], n) for label, n in enumerate(counts)]
            for outcome, counts in zip(matches.outcome, boxes, strict=True)
        ]
    )
    by_size = {
        name: {**_averages(precision[size], boxes[size]), "ar": _recall(matches, size, boxes[size], 100)}
        for size, name in enumerate(SIZES)
    }
    present = np.flatnonzero(boxes[0]).tolist()
    return {
        **by_size.pop("all"),
        "ar1": _recall(matches, 0, boxes[0], 1),
        "ar10": _recall(matches, 0, boxes[0], 10),
        "by_size": by_size,
        "by_class": {name: _averages(precision[0, [k]], boxes[0, [k]]) for k, name in enumerate(classes)},
        "pr_curve": precision[0, present, 0].mean(axis=0).round(5).tolist() if len(present) else None,
        "pr_curves": {classes[k]: precision[0, k, 0].round(5).tolist() for k in present},
    }


def coco_by_group(matches: Matches, names: Sequence[str | None], classes: int) -> dict[str, dict[str, Any]]:
    """AP for the images that share each name. `names` has an entry for each image."""
    groups = {name: index for index, name in enumerate(sorted({name for name in names if name is not None}))}
    group = np.array([len(groups) if name is None else groups[name] for name in names], np.int64)
    truth = matches.truth.select(matches.counted[0])
    cells = (len(groups) + 1) * classes
    boxes = np.bincount(group[truth.image] * classes + truth.label, minlength=cells).reshape(-1, classes)
    cell = group[matches.detections.image] * classes + matches.detections.label
    order = np.argsort(cell, kind="stable")
    edges = np.searchsorted(cell[order], np.arange(cells + 1))
    images, scores = np.bincount(group), {}
    for name, index in groups.items():
        precision = [
            _precision(matches.outcome[0][:, order[edges[at] : edges[at + 1]]], count)
            for at, count in enumerate(boxes[index], index * classes)
        ]
        scores[name] = {**_averages(np.array(precision), boxes[index]), "images": int(images[index])}
    return scores


def interpolated_precision(hits: np.ndarray, false_alarms: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(curves, 101) from running totals (curves, points) and the number of boxes to find (curves,)."""
    curves, points = hits.shape
    precision = np.zeros((curves, points + 1))
    np.divide(hits, hits + false_alarms + np.spacing(1), out=precision[:, :-1])
    envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
    # The fewest hits whose recall, as a float, reaches each level.
    total = np.maximum(boxes, 1)[:, None]
    needed = np.ceil(RECALLS * total)
    needed -= (needed - 1) / total >= RECALLS
    needed += needed / total < RECALLS
    # Lifting each curve above the one before lets one search serve them all.
    row = np.arange(curves)[:, None]
    lift = row * (float(total.max()) + 1)
    at = np.searchsorted((hits + lift).ravel(), needed + lift) - row * points
    return envelope[row, at]


def _precision(outcome: np.ndarray, boxes: int) -> np.ndarray:
    """(thresholds, 101) for one class's outcomes by falling score."""
    if not boxes:
        return np.zeros((len(outcome), len(RECALLS)))
    # Only a hit can raise the curve, and most detections are not hits.
    at = np.flatnonzero((outcome == HIT).any(axis=0))
    false_alarms = np.cumsum(outcome == FALSE_ALARM, axis=1, dtype=np.int32)[:, at]
    hits = np.cumsum(outcome[:, at] == HIT, axis=1)
    return interpolated_precision(hits, false_alarms, np.full(len(outcome), boxes))


def _averages(precision: np.ndarray, boxes: np.ndarray) -> dict[str, Any]:
    """Means of (classes, thresholds, 101) over the classes that have boxes."""
    kept = precision[boxes > 0]
    means = {name: float(kept[:, at].mean()) if len(kept) else None for name, at in AT_IOUS.items()}
    return {**means, "boxes": int(boxes.sum())}


def _recall(matches: Matches, size: int, boxes: np.ndarray, limit: int) -> float | None:
    if not boxes.any():
        return None
    finder, counted = matches.found_by[size], matches.counted[size]
    # A box that nothing found has finder -1, which picks the appended rank.
    share = (np.append(matches.rank, limit)[finder[:, counted]] < limit).mean(axis=0)
    found = np.bincount(matches.truth.label[counted], share, minlength=len(boxes))
    return float((found[boxes > 0] / boxes[boxes > 0]).mean())
