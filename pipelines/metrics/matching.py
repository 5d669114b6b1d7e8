"""Greedy matching of detections to truth, for every image, overlap threshold and size range at once.

AP, the miss rate, the bootstrap and the report's gallery all read these matches.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pipelines.metrics.columns import DetectionColumns, TruthColumns

FALSE_ALARM, HIT, IGNORED = 0, 1, 2
ANY_SIZE = (0.0, 1e10)
PAIRS_AT_ONCE = 1 << 16


class Matches(NamedTuple):
    """Detections are ordered by class, then falling score, then image, then their order in the input."""

    truth: TruthColumns
    detections: DetectionColumns
    rank: np.ndarray
    """(detections,) Each one's place among those of its image and class."""
    outcome: np.ndarray
    """(sizes, thresholds, detections) FALSE_ALARM, HIT or IGNORED."""
    counted: np.ndarray
    """(sizes, truths) Whether a box has to be found."""
    found_by: np.ndarray
    """(sizes, thresholds, truths) The detection that took the box, or -1."""

    def of_class(self, label: int) -> slice:
        return slice(*np.searchsorted(self.detections.label, [label, label + 1]))


def match(
    truth: TruthColumns,
    detections: DetectionColumns,
    classes: int,
    thresholds: Sequence[float] | np.ndarray = (0.5,),
    sizes: Sequence[tuple[float, float]] = (ANY_SIZE,),
    limit: int = 100,
) -> Matches:
    """Match the `limit` best detections of each image and class, as COCO defines it.

    A detection takes the free counted box that it overlaps most, else an uncounted one. An ignore region
    is never used up, and its overlap is measured against the detection's own area.
    """
    truth = truth.per_class(classes)
    detections = detections.select(np.lexsort((detections.image, -detections.score, detections.label)))
    rank = _ranks(detections.image * classes + detections.label)
    detections, rank = detections.select(rank < limit), rank[rank < limit]

    low, high = np.array(sizes).T[:, :, None]
    counted = ~truth.ignore & (truth.area >= low) & (truth.area <= high)
    unmatched = np.where((detections.area < low) | (detections.area > high), IGNORED, FALSE_ALARM)
    outcome = np.repeat(unmatched.astype(np.int8)[:, None], len(thresholds), axis=1)
    found_by = np.full((len(sizes), len(thresholds), len(truth.label)), -1, np.int32)

    detection, box, overlap = _candidates(truth, detections, classes, min(thresholds))
    # Detections of one rank never compete, so each rank is one step for the whole set.
    order = np.lexsort((box, overlap, detection, rank[detection]))
    detection, box, overlap = detection[order], box[order], overlap[order]
    for start, stop in pairwise([*_starts(rank[detection]), len(order)]):
        who, what = detection[start:stop], box[start:stop]
        free = (found_by[:, :, what] < 0) | truth.ignore[what]
        allowed = free & (overlap[start:stop] >= np.asarray(thresholds)[:, None])
        preference = (np.arange(1, len(who) + 1) + len(who) * counted[:, None, what]).astype(np.int32)
        best = np.maximum.reduceat(allowed * preference, _starts(who), axis=2)
        size, threshold, _ = taken = np.nonzero(best)
        chosen = (best[taken] - 1) % len(who)
        found_by[size, threshold, what[chosen]] = who[chosen]
        outcome[size, threshold, who[chosen]] = np.where(best[taken] > len(who), HIT, IGNORED)
    return Matches(truth, detections, rank, outcome, counted, found_by)


def _starts(values: np.ndarray) -> np.ndarray:
    """Where each stretch of equal, non-negative values begins."""
    return np.flatnonzero(np.diff(values, prepend=-1))


def _ranks(groups: np.ndarray) -> np.ndarray:
    """How many earlier elements share each element's group."""
    order = np.argsort(groups, kind="stable")
    starts = _starts(groups[order])
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.repeat(starts, np.diff(starts, append=len(groups)))
    return ranks


def _candidates(
    truth: TruthColumns, detections: DetectionColumns, classes: int, least: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (detection, box, overlap) of one image and class that overlap by at least `least`."""
    truth_groups = truth.image * classes + truth.label
    by_group = np.argsort(truth_groups, kind="stable")
    groups = detections.image * classes + detections.label
    first = np.searchsorted(truth_groups[by_group], groups)
    counts = np.searchsorted(truth_groups[by_group], groups, side="right") - first
    before = np.cumsum(counts) - counts
    parts = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
    for start, stop in pairwise([*_starts(before // PAIRS_AT_ONCE), len(groups)]):
        detection = np.repeat(np.arange(start, stop), counts[start:stop])
        box = by_group[first[detection] + np.arange(len(detection)) - (before[detection] - before[start])]
        overlap = _overlaps(detections.xywh.take(detection, 0), truth.xywh.take(box, 0), truth.ignore[box])
        near = overlap >= least
        parts.append((detection[near], box[near], overlap[near]))
    detection, box, overlap = map(np.concatenate, zip(*parts, strict=True))
    return detection, box, overlap


def _overlaps(found: np.ndarray, true: np.ndarray, ignore: np.ndarray) -> np.ndarray:
    """Row by row, with the same operations in the same order as pycocotools, so that it rounds alike."""
    (x, y, w, h), (true_x, true_y, true_w, true_h) = found.T, true.T
    width = (np.minimum(x + w, true_x + true_w) - np.maximum(x, true_x)).clip(0)
    height = (np.minimum(y + h, true_y + true_h) - np.maximum(y, true_y)).clip(0)
    shared = width * height
    whole = np.where(ignore, w * h, w * h + true_w * true_h - shared)
    return np.divide(shared, whole, out=np.zeros(len(shared)), where=(shared > 0) & (whole > 0))
