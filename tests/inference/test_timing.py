import itertools

import numpy as np
import pytest

from pipelines.inference import timing


def test_contenders_take_turns_after_a_warm_up_that_is_not_counted(monkeypatch):
    clock, calls = [0.0], []

    def costing(name, seconds):
        def work(index):
            clock[0] += seconds if name in dict(calls) else 100
            calls.append((name, index))

        return work

    monkeypatch.setattr(timing, "perf_counter", lambda: clock[0])
    times = timing.alternate(
        {"fast": costing("fast", 0.25), "slow": costing("slow", 0.75)}, rounds=4, seconds=3
    )
    assert times["fast"].tolist() == [250] * 6 and times["slow"].tolist() == [750] * 6
    timed = calls[2 * timing.WARM_UP_CALLS :]
    assert timed[:4] == [("fast", 0), ("slow", 0), ("slow", 1), ("fast", 1)]
    assert sorted(timed) == list(itertools.product(("fast", "slow"), range(6)))


def test_summary():
    assert timing.summary(np.arange(101.0)) == pytest.approx(
        {"median_ms": 50, "p95_ms": 95, "fps": 20, "frames": 101}
    )
