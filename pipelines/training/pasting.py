"""Copy-paste: a window takes an object from the one before it in the batch, in both cameras and in place."""

import numpy as np

from pipelines.portable.boxes import Truth, areas, intersections
from pipelines.training.augment import MIN_VISIBLE, draw_object, seen_within

MARGINS = 2, 24
"""Pixels of surroundings that come along on each side. They vary, so the seam does not give the box away."""


def draw_patch(rng: np.random.Generator, donor: Truth) -> np.ndarray:
    """The rectangle to take from `donor`'s window; empty if it shows no object."""
    if donor.ignore.all():
        return np.zeros(4, np.float32)
    margins = rng.uniform(*MARGINS, 4) * [-1, -1, 1, 1]
    return (draw_object(rng, donor) + margins).round().astype(np.float32)


def _uncovered(truth: Truth, patch: np.ndarray) -> Truth:
    """A box that loses a whole side to the patch shrinks to what is left."""
    left = 1 - intersections(truth.boxes, patch[None])[:, 0] / areas(truth.boxes)
    starts, ends = truth.boxes[:, :2], truth.boxes[:, 2:]
    from_start, to_end = starts >= patch[:2], ends <= patch[2:]
    crossed = (from_start & to_end)[:, ::-1] & (left < 1)[:, None]
    starts = np.where(crossed & from_start & ~to_end, patch[2:], starts)
    ends = np.where(crossed & to_end & ~from_start, patch[:2], ends)
    hidden = truth.ignore | (left < MIN_VISIBLE)
    return truth._replace(boxes=np.hstack([starts, ends]), ignore=hidden).select(left > 0.01)


def pasted_truth(truth: Truth, donor: Truth, patch: np.ndarray) -> Truth:
    brought = seen_within(donor, patch)
    return Truth(*map(np.concatenate, zip(_uncovered(truth, patch), brought, strict=True)))
