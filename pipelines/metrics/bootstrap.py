"""Paired bootstrap over sequences or blocks of frames. Detections are matched once; only weights change."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pipelines.metrics.coco import AT_IOUS, IOUS, interpolated_precision
from pipelines.metrics.columns import DetectionColumns, Reference
from pipelines.metrics.kaist import kaist_matches, log_average
from pipelines.metrics.matching import FALSE_ALARM, HIT, Matches, match

RESAMPLES = 1000
LEVEL = 0.95
USUAL_BLOCKS = 8
FEWEST_UNITS = 5
MOST_UNITS = 200
_CELLS_AT_ONCE = 1 << 16


class Units(NamedTuple):
    """What is resampled. `of_image` gives each image's unit; `kind` is sequences or blocks."""

    of_image: np.ndarray
    number: int
    kind: str


def resampling_units(sequences: Sequence[str | None]) -> Units:
    """Whole sequences where there are enough; else a few long blocks of consecutive frames.

    Neighbouring frames fail together, so resampling single frames would give intervals far too narrow.
    """
    index: dict[str | None, int] = {}
    sequence = np.array([index.setdefault(name, len(index)) for name in sequences], np.int64)
    if len(index) >= FEWEST_UNITS and None not in index:
        number = min(len(index), MOST_UNITS)
        return Units(sequence * number // len(index), number, "sequences")
    frames = len(sequence)
    number = max(1, min(max(USUAL_BLOCKS, round(frames ** (1 / 3))), frames // 2, MOST_UNITS))
    of_image = np.empty(frames, np.int64)
    of_image[np.argsort(sequence, kind="stable")] = np.arange(frames) * number // frames
    return Units(of_image, number, "blocks")


def draw_weights(units: Units, resamples: int = RESAMPLES, seed: int = 0) -> np.ndarray:
    """(1 + resamples, units): how often each unit is drawn. The first row is the set as it is."""
    drawn = np.random.default_rng(seed).multinomial(
        units.number, [1 / units.number] * units.number, resamples
    )
    return np.vstack([np.ones(units.number), drawn]).astype(np.float32)


def resampled_ap(
    reference: Reference,
    detections: DetectionColumns,
    units: Units,
    weights: np.ndarray,
    ious: int = len(IOUS),
) -> dict[str, np.ndarray]:
    """`ap`, `ap50` and `ap75` for each row of `weights`; NaN where a row draws no box.

    With `ious` 1, only `ap50`, in a tenth of the time.
    """
    matches = match(reference.truth, detections, len(reference.classes), IOUS[:ious])
    total, classes = np.zeros((len(weights), ious)), np.zeros(len(weights))
    for label in np.unique(matches.truth.label[matches.counted[0]]):
        boxes = _boxes(matches, label, units, weights)
        classes += boxes > 0
        for iou in range(ious):
            for rows, hits, false_alarms in _running_totals(matches, label, iou, units, weights):
                total[rows, iou] += interpolated_precision(hits, false_alarms, boxes[rows]).mean(axis=1)
    classes[classes == 0] = np.nan
    return {name: total[:, at].mean(axis=1) / classes for name, at in AT_IOUS.items() if at.stop <= ious}


def resampled_miss_rate(
    reference: Reference, detections: DetectionColumns, units: Units, weights: np.ndarray
) -> dict[str, np.ndarray]:
    matches = kaist_matches(reference, detections)
    people = _boxes(matches, 0, units, weights)
    images = weights @ np.bincount(units.of_image, minlength=units.number)
    rates = [
        log_average(hits, false_alarms, people[rows], images[rows])
        for rows, hits, false_alarms in _running_totals(matches, 0, 0, units, weights)
    ]
    return {"miss_rate": np.where(people > 0, np.concatenate(rates), np.nan)}


def interval(resampled: np.ndarray, units: int) -> tuple[float, float] | None:
    """The expanded percentile interval, which makes up for the plain one being too narrow with few units."""
    from scipy.special import ndtr, stdtrit

    resampled = resampled[~np.isnan(resampled)]
    if units < FEWEST_UNITS or not len(resampled):
        return None
    tail = ndtr(math.sqrt(units / (units - 1)) * stdtrit(units - 1, (1 - LEVEL) / 2))
    low, high = np.quantile(resampled, [tail, 1 - tail])
    return float(low), float(high)


def _boxes(matches: Matches, label: int, units: Units, weights: np.ndarray) -> np.ndarray:
    images = matches.truth.image[matches.counted[0] & (matches.truth.label == label)]
    return weights @ np.bincount(units.of_image[images], minlength=units.number)


def _running_totals(
    matches: Matches, label: int, iou: int, units: Units, weights: np.ndarray
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Weighted totals of hits and false alarms at each hit, for a few rows of `weights` at a time."""
    outcome = matches.outcome[0, iou, matches.of_class(label)]
    unit = units.of_image[matches.detections.image[matches.of_class(label)]]
    hit, false = outcome == HIT, outcome == FALSE_ALARM
    points = int(hit.sum())
    cells = unit[false] * (points + 1) + np.cumsum(hit)[false]
    between = np.bincount(cells, minlength=units.number * (points + 1)).reshape(units.number, -1)
    # Whole numbers below 2**24, so float32 is exact and twice as quick.
    before = np.cumsum(between[:, :-1], axis=1, dtype=np.float32)
    step = max(1, _CELLS_AT_ONCE // (points + 1))
    for start in range(0, len(weights), step):
        rows = slice(start, start + step)
        yield (
            rows,
            np.cumsum(weights[rows].take(unit[hit], 1), axis=1, dtype=np.float64),
            weights[rows] @ before,
        )
