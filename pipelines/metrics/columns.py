"""A whole set's boxes as flat columns, so that scoring needs no loop over images.

Boxes here are float64 x, y, width, height, as COCO files hold them: a detour through float32 corners
would move an overlap that lies on a threshold to its other side.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipelines.portable.boxes import ANY_CLASS, Detections, Truth, to_xywh


class TruthColumns(NamedTuple):
    """`area` decides a box's size class; a COCO file may give its mask's."""

    image: np.ndarray
    label: np.ndarray
    xywh: np.ndarray
    area: np.ndarray
    ignore: np.ndarray
    occlusion: np.ndarray

    @classmethod
    def of(cls, truths: Sequence[Truth]) -> TruthColumns:
        image, xywh = _images_and_boxes(truths)
        label = _joined([truth.labels for truth in truths], np.int64)
        ignore = _joined([truth.ignore for truth in truths], bool) | (label == ANY_CLASS)
        occlusion = _joined([truth.occlusion for truth in truths], np.int8)
        return cls(image, label, xywh, xywh[:, 2] * xywh[:, 3], ignore, occlusion)

    def select(self, keep: np.ndarray) -> TruthColumns:
        return TruthColumns(*(column[keep] for column in self))

    def per_class(self, classes: int) -> TruthColumns:
        """With each region that applies to every class repeated for each, since COCO has no such label."""
        shared = self.label == ANY_CLASS
        copies = self.select(np.repeat(np.arange(len(shared)), np.where(shared, classes, 1)))
        copies.label[copies.label == ANY_CLASS] = np.tile(np.arange(classes), shared.sum())
        return copies


class DetectionColumns(NamedTuple):
    image: np.ndarray
    label: np.ndarray
    xywh: np.ndarray
    score: np.ndarray

    @classmethod
    def of(cls, detections: Sequence[Detections]) -> DetectionColumns:
        image, xywh = _images_and_boxes(detections)
        label = _joined([found.labels for found in detections], np.int64)
        return cls(image, label, xywh, _joined([found.scores for found in detections], np.float64))

    @property
    def area(self) -> np.ndarray:
        return self.xywh[:, 2] * self.xywh[:, 3]

    def select(self, keep: np.ndarray) -> DetectionColumns:
        return DetectionColumns(*(column[keep] for column in self))


class Image(NamedTuple):
    """`size_wh` is (0, 0) where a file does not give it."""

    id: int | str
    name: str
    size_wh: tuple[int, int] = (0, 0)
    sequence: str | None = None
    condition: str | None = None


class Reference(NamedTuple):
    """What detections are scored against. The columns' `image` and `label` index these lists."""

    images: list[Image]
    classes: list[str]
    truth: TruthColumns


def _joined(arrays: list[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate([np.zeros(0, dtype), *arrays]).astype(dtype)


def _images_and_boxes(frames: Sequence[Truth] | Sequence[Detections]) -> tuple[np.ndarray, np.ndarray]:
    image = np.repeat(np.arange(len(frames)), np.array([len(frame.labels) for frame in frames], np.int64))
    boxes = np.concatenate([np.zeros((0, 4)), *(frame.boxes.reshape(-1, 4) for frame in frames)])
    return image, to_xywh(boxes)
