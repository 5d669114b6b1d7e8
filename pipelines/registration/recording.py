"""Checking one transform along a whole recording."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from pipelines import progress
from pipelines.data.images import read_pairs
from pipelines.data.records import Pair
from pipelines.data.sampling import evenly
from pipelines.portable.transform import Transform
from pipelines.registration.estimate import CONVINCING, Estimator
from pipelines.registration.footage import prepare

CHECKPOINTS = 12
PAIRS_EACH = 4
CLEARLY_FITS = 0.6
# As a share of the thermal width: 5 px in 640. Near objects alone move a stretch by less.
MOVED = 5 / 640


@dataclass
class Stretch:
    """A few nearby pairs. `own` is the transform that they want instead, if the rig `moved`."""

    pairs: list[Pair]
    agreement: float
    verdict: str
    moved_px: float = 0
    own: Transform | None = None

    def summary(self) -> dict[str, Any]:
        place = {"sequence": self.pairs[0].sequence, "first": self.pairs[0].id, "last": self.pairs[-1].id}
        return {**place, "agreement": self.agreement, "verdict": self.verdict, "moved_px": self.moved_px}


def check_recording(pairs: list[Pair], transform: Transform) -> list[Stretch]:
    """Judge every sequence, and places along the long ones, as `fits`, `moved` or `unclear`."""
    sequences: dict[str | None, list[Pair]] = defaultdict(list)
    for pair in pairs:
        sequences[pair.sequence].append(pair)
    places = [place for members in sequences.values() for place in _places(members, len(pairs))]
    if len(places) < 2:
        return []
    return [_judge(place, transform) for place in progress.track(places, "Checking along the recording")]


def _places(members: list[Pair], total: int) -> list[list[Pair]]:
    count = min(round(CHECKPOINTS * len(members) / total), len(members) // PAIRS_EACH)
    if count < 2:
        return [evenly(members, PAIRS_EACH)]
    span = max(PAIRS_EACH, len(members) // (2 * count))
    starts = np.linspace(0, len(members) - span, count).astype(int)
    return [evenly(members[start : start + span], PAIRS_EACH) for start in starts]


def _estimator(pairs: list[Pair], transform: Transform) -> Estimator:
    return Estimator(prepare(read_pairs(pairs)), transform.rgb_lens, transform.thermal_lens)


def _judge(pairs: list[Pair], transform: Transform) -> Stretch:
    estimator = _estimator(pairs, transform)
    check = estimator.check(transform).check
    if check.fault or check.agreement < CLEARLY_FITS:
        own = estimator.refine([transform])
        if not own.convincing:
            own = estimator.estimate(thorough=False)
        distance = estimator.footage.distance(own.transform, transform)
        far = distance > max(MOVED * estimator.footage.thermal.extent[0], 2)
        if far and own.convincing and own.check.agreement > max(CONVINCING, 2 * check.agreement):
            return Stretch(pairs, check.agreement, "moved", distance, own.transform)
    return Stretch(pairs, check.agreement, "unclear" if check.agreement < 0.2 else "fits")


def find_breaks(pairs: list[Pair], stretches: list[Stretch], transform: Transform) -> list[str]:
    """The ids of the first pairs after each move, by bisection between the stretches on either side."""
    position = {pair.id: index for index, pair in enumerate(pairs)}
    clear = sorted((s for s in stretches if s.verdict != "unclear"), key=lambda s: position[s.pairs[0].id])
    breaks = []
    for earlier, later in pairwise(clear):
        if not (earlier.own or later.own):
            continue
        before, after = earlier.own or transform, later.own or transform
        footage = _estimator(later.pairs[:1], transform).footage
        if footage.distance(before, after) <= MOVED * footage.thermal.extent[0]:
            continue
        low, high = position[earlier.pairs[0].id], position[later.pairs[-1].id]
        end, start = position[earlier.pairs[-1].id], position[later.pairs[0].id]
        if end + 1 == start and earlier.pairs[0].sequence != later.pairs[0].sequence:
            low, high = end, start
        while high - low > 1:
            middle = (low + high) // 2
            estimator = _estimator([pairs[middle]], transform)
            moved = estimator.support(after) > estimator.support(before)
            low, high = (low, middle) if moved else (middle, high)
        breaks.append(pairs[high].id)
    return list(dict.fromkeys(breaks))
