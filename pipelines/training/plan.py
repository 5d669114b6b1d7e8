"""What follows from the spec and the data before training starts: sizes and counts."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pipelines.data.records import Pair
from pipelines.spec.model import ModelSpec
from pipelines.spec.train import TrainSpec

BASE_PAIRS = 250
MIN_EPOCHS = 8
PAD = 32


class Schedule(NamedTuple):
    epochs: int
    steps_per_epoch: int
    atss_epochs: int
    validated: frozenset[int]

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch


def schedule_for(spec: TrainSpec, pairs: int) -> Schedule:
    """Unless the epochs are set, the steps grow with the square root of the set's size."""
    scaled = round(spec.base_epochs * math.sqrt(BASE_PAIRS / pairs))
    epochs = spec.epochs or max(scaled, min(MIN_EPOCHS, spec.base_epochs))
    validated = frozenset(math.ceil(epochs * (k + 1) / spec.validations) for k in range(spec.validations))
    return Schedule(
        epochs, math.ceil(pairs / spec.batch_size), math.ceil(spec.atss_share * epochs), validated
    )


def input_size(spec: ModelSpec, pairs: Sequence[Pair]) -> tuple[int, int]:
    if spec.input_wh:
        width, height = (PAD * math.ceil(side / PAD) for side in spec.input_wh)
        return width, height
    width, height = Counter(pair.aligned_wh for pair in pairs).most_common(1)[0][0]
    scale = math.sqrt(spec.megapixels * 1e6 / (width * height))
    return PAD * max(2, round(width * scale / PAD)), PAD * max(2, round(height * scale / PAD))
