"""Boxes are float32 (n, 4) arrays of x1, y1, x2, y2."""

from typing import NamedTuple, Sequence

import numpy as np

ANY_CLASS = -1
"""The label of an ignore region that applies to every class."""


class Detections(NamedTuple):
    """One frame's detections, by falling score."""

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray

    def select(self, keep: np.ndarray) -> "Detections":
        return Detections(self.boxes[keep], self.scores[keep], self.labels[keep])


class Truth(NamedTuple):
    """One frame's labels. `ignore` marks crowd and ignore regions; `occlusion` is KAIST's 0, 1 or 2."""

    boxes: np.ndarray
    labels: np.ndarray
    ignore: np.ndarray
    occlusion: np.ndarray

    def select(self, keep: np.ndarray) -> "Truth":
        return Truth(*(column[keep] for column in self))


def make_truth(
    boxes: Sequence = (), labels: Sequence = (), ignore: Sequence = (), occlusion: Sequence = ()
) -> Truth:
    return Truth(
        np.asarray(boxes, np.float32).reshape(-1, 4),
        np.asarray(labels, np.int64),
        np.asarray(ignore, bool) if len(ignore) else np.zeros(len(labels), bool),
        np.asarray(occlusion, np.int8) if len(occlusion) else np.zeros(len(labels), np.int8),
    )


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    return sides.clip(0).prod(axis=2)


def ious(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9)


def clip(boxes: np.ndarray, size_wh: Sequence[int]) -> np.ndarray:
    return boxes.clip(0, np.array(tuple(size_wh) * 2, boxes.dtype))


def to_xywh(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], axis=1)


def from_xywh(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], axis=1)
