"""Which pairs must stay together: a sequence or a block, and duplicates."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pipelines.data.duplicates import Lookalikes, components
from pipelines.data.records import Pair

SCENERY_UNITS = 4
MAX_JOINED_SEQUENCES = 0.7  # of the pairs
MAX_JOINED_PAIRS = 0.1


def block_size(pairs: int) -> int:
    return math.ceil(max(min(pairs / 20, 100), pairs / 50))


def units_of(pairs: Sequence[Pair], whole_sequences: bool, block: int | None) -> np.ndarray:
    """A number for each pair's sequence or, where it has none or they are to be cut, its block."""
    block = min(block or block_size(len(pairs)), max(1, len(pairs) // 3))
    seen: Counter[str | None] = Counter()
    numbers: dict[tuple[str | None, int], int] = {}
    units = []
    for pair in pairs:
        part = 0 if whole_sequences and pair.sequence else seen[pair.sequence] // block
        units.append(numbers.setdefault((pair.sequence, part), len(numbers)))
        seen[pair.sequence] += 1
    return np.array(units)


def find_scenery(pairs: Sequence[Pair], lookalikes: Lookalikes) -> np.ndarray:
    """Which pairs show a fixed camera's empty scene, which comes back all through a recording.

    Every frame shows that scene, so keeping these on one side would hide nothing from the model, and
    would leave the other sides no empty frames to count false alarms on.
    """
    empty = np.flatnonzero([not len(pair.labels.labels) for pair in pairs])
    clusters = components(lookalikes.alike(empty, empty), len(pairs))
    visits = np.unique(np.stack([clusters, units_of(pairs, False, None)]), axis=1)
    return np.asarray(np.bincount(visits[0])[clusters] >= SCENERY_UNITS)


def is_one_scene(members: np.ndarray, clusters: np.ndarray, lookalikes: Lookalikes) -> bool:
    """Whether too little ever changes to tell frames apart: not just neighbours, but the two ends."""
    quarter = max(1, len(members) // 4)
    if np.bincount(clusters).max() <= len(members) / 2:
        return False
    return len(np.unique(lookalikes.alike(members[:quarter], members[-quarter:])[:, 0])) > quarter / 2


def groups_of(units: np.ndarray, clusters: np.ndarray, whole_sequences: bool) -> np.ndarray:
    """Join duplicates, unless that makes a group too large to split around; `separate` settles those."""
    first = np.unique(clusters, return_index=True)[1][clusters]
    if whole_sequences:
        joined = components(np.stack([units, units[first]], 1), units.max() + 1)[units]
        groups = joined if np.bincount(joined).max() <= MAX_JOINED_SEQUENCES * len(units) else units
    else:
        small = np.bincount(clusters)[clusters] <= max(4, MAX_JOINED_PAIRS * len(units))
        groups = np.where(small, units[first], units)
    return np.unique(groups, return_inverse=True)[1]
