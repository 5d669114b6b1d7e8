"""From the network's dense output to a frame's detections."""

from typing import Sequence

import cv2
import numpy as np

from .boxes import Detections, clip, to_xywh
from .preprocess import box_scale

MIN_SCORE = 0.05
NMS_IOU = 0.6
MAX_DETECTIONS = 100
CANDIDATES_PER_LEVEL = 1000
FIRST_TRY = 5
"""Suppression starts with this many candidates for each detection that is wanted."""


def _leading(scores: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` highest scores are, with any that tie with the last of them."""
    if count >= len(scores):
        return np.arange(len(scores))
    return np.flatnonzero(scores >= np.partition(scores, -count)[-count])


def suppress(found: Detections, iou: float = NMS_IOU, limit: int = MAX_DETECTIONS) -> Detections:
    """Non-maximum suppression within each class.

    No box is suppressed by a lower one, so the lower ones are looked at only if too few are left.
    """
    count = FIRST_TRY * limit
    while 0 < 2 * count < len(found.scores):
        kept = _survivors(found.select(_leading(found.scores, count)), iou, limit)
        if len(kept.scores) == limit:
            return kept
        count *= 3
    return _survivors(found, iou, limit)


def _survivors(found: Detections, iou: float, limit: int) -> Detections:
    kept = [np.zeros(0, np.int64)]
    for label in np.unique(found.labels):
        (members,) = np.nonzero(found.labels == label)
        boxes = to_xywh(found.boxes[members].astype(np.float64)).tolist()
        chosen = cv2.dnn.NMSBoxes(boxes, found.scores[members].tolist(), 0, iou)
        kept.append(members[np.asarray(chosen, np.int64).ravel()])
    keep = np.concatenate(kept)
    return found.select(keep[np.argsort(-found.scores[keep], kind="mergesort")[:limit]])


def postprocess(
    boxes: np.ndarray,
    scores: np.ndarray,
    level_sizes: Sequence[int],
    frame_wh: Sequence[int],
    input_wh: Sequence[int],
    min_score: float = MIN_SCORE,
    iou: float = NMS_IOU,
    limit: int = MAX_DETECTIONS,
) -> Detections:
    """Take one frame's `boxes` (points, 4) and `scores` (points, classes) to the aligned frame's pixels."""
    flat, classes = scores.ravel(), scores.shape[1]
    above = np.flatnonzero(flat > min_score)
    levels = np.split(above, np.searchsorted(above, np.cumsum(level_sizes)[:-1] * classes))
    levels = [at[_leading(flat[at], CANDIDATES_PER_LEVEL)] for at in levels]
    best = np.concatenate(
        [at[np.argsort(-flat[at], kind="mergesort")[:CANDIDATES_PER_LEVEL]] for at in levels]
    )
    corners = clip(boxes[best // classes].astype(np.float32) / box_scale(frame_wh, input_wh), frame_wh)
    found = Detections(corners, flat[best].astype(np.float32), best % classes)
    has_area = (corners[:, 2] > corners[:, 0]) & (corners[:, 3] > corners[:, 1])
    return suppress(found.select(has_area), iou, limit)
