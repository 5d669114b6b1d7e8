"""Timing several things fairly against each other."""

import gc
import math
from collections.abc import Callable, Hashable, Mapping
from time import perf_counter

import numpy as np

from pipelines import progress

WARM_UP_CALLS = 4
TURN_S = 0.25
MAX_ROUNDS = 100_000


def _timed(work: Callable[[int], object], index: int) -> float:
    start = perf_counter()
    work(index)
    return perf_counter() - start


def alternate[Key: Hashable](
    contenders: Mapping[Key, Callable[[int], object]], rounds: int, seconds: float, label: str = "Timing"
) -> dict[Key, np.ndarray]:
    """Milliseconds of `work(0)`, `work(1)`, ... for each contender, which must synchronise its device.

    After a warm-up they take short turns in a rotating order, so that heat and other load fall on all alike.
    Each makes the same number of calls: at least `rounds`, and enough to fill `seconds` on average.
    """
    warm = [min(_timed(work, index) for index in range(WARM_UP_CALLS)) for work in contenders.values()]
    typical = max(float(np.mean(warm)), 1e-7)
    rounds = max(rounds, min(MAX_ROUNDS, math.ceil(seconds / typical)))
    # A turn of several calls keeps one library's spinning threads out of the next one's median.
    turn = max(1, min(round(TURN_S / typical), rounds // 4))
    times = {key: np.empty(rounds) for key in contenders}
    order = list(contenders)
    gc.collect()
    for first in progress.track(range(0, rounds, turn), label):
        for key in order:
            for index in range(first, min(first + turn, rounds)):
                times[key][index] = 1000 * _timed(contenders[key], index)
        order.append(order.pop(0))
    return times


def summary(milliseconds: np.ndarray) -> dict[str, float]:
    median, p95 = np.percentile(milliseconds, [50, 95]).tolist()
    return {"median_ms": median, "p95_ms": p95, "fps": 1000 / median, "frames": len(milliseconds)}
