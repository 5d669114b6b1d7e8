"""One model's hits, misses and false alarms, frame by frame, at IoU 0.5."""

from typing import Any

import numpy as np

from pipelines.metrics.columns import DetectionColumns, Reference
from pipelines.metrics.matching import FALSE_ALARM, match
from pipelines.portable.boxes import Detections, Truth, from_xywh

SCORE_STEPS = 1000


class Review:
    """Better detections are matched first, so one matching holds for every score threshold."""

    def __init__(self, name: str, reference: Reference, detections: DetectionColumns) -> None:
        self.name, self.reference = name, reference
        matches = match(reference.truth, detections, len(reference.classes))
        found = matches.detections
        order = np.lexsort((-found.score, found.image))
        self.detections, self.outcome = found.select(order), matches.outcome[0, 0, order]
        order = np.argsort(matches.truth.image, kind="stable")
        self.truth = matches.truth.select(order)
        # The score of the detection that found each box, or -1.
        self.found_at = np.append(found.score, -1)[matches.found_by[0, 0, order]]
        frames = np.arange(len(reference.images) + 1)
        self._truth_starts = np.searchsorted(self.truth.image, frames)
        self._starts = np.searchsorted(self.detections.image, frames)

    def errors(self, score: float) -> np.ndarray:
        """(2, frames): misses, and false alarms."""
        missed = self.truth.image[~self.truth.ignore & (self.found_at < score)]
        false = self.detections.image[(self.outcome == FALSE_ALARM) & (self.detections.score >= score)]
        return np.stack([np.bincount(each, minlength=len(self.reference.images)) for each in (missed, false)])

    def boxes(self, frame: int, score: float, min_area: float) -> tuple[Truth, Detections]:
        """A frame's boxes that are large and confident enough to draw."""
        truth = self.truth.select(np.arange(*self._truth_starts[frame : frame + 2]))
        found = self.detections.select(np.arange(*self._starts[frame : frame + 2]))
        truth = truth.select(truth.area >= min_area)
        found = found.select((found.area >= min_area) & (found.score >= score))
        return (
            Truth(from_xywh(truth.xywh), truth.label, truth.ignore, truth.occlusion),
            Detections(from_xywh(found.xywh), found.score, found.label),
        )

    def columns(self) -> dict[str, Any]:
        """Whole numbers for the report's script. A frame's boxes lie from its `start` to the next frame's."""
        truth = {"ignore": self.truth.ignore.astype(int), "foundAt": _steps(self.found_at)}
        found = {"outcome": self.outcome, "score": _steps(self.detections.score)}
        return {
            "name": self.name,
            "truth": {**truth, **_placed(self.truth.xywh, self.truth.label, self._truth_starts)},
            "found": {**found, **_placed(self.detections.xywh, self.detections.label, self._starts)},
        }


def worst_first(reviews: list[Review], score: float) -> list[int]:
    """Frames by their misses and false alarms over all the models."""
    errors = np.sum([review.errors(score) for review in reviews], axis=(0, 1))
    return list(np.argsort(-errors, kind="stable").tolist())


def _steps(scores: np.ndarray) -> np.ndarray:
    return np.floor(scores * SCORE_STEPS + 1e-6).astype(int)


def _placed(xywh: np.ndarray, label: np.ndarray, starts: np.ndarray) -> dict[str, np.ndarray]:
    return {"box": xywh.round().astype(int).ravel(), "label": label, "start": starts}
