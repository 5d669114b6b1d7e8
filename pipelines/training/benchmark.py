"""Timing training: one step for an estimate, or whole epochs beside stock MMDetection."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from pipelines import progress
from pipelines.data.records import Pair
from pipelines.models.detector import Detector
from pipelines.models.devices import EAGER_CALLS, pick_device, synchronise, training_dtype
from pipelines.portable.card import ModelCard
from pipelines.portable.rig import Rig
from pipelines.spec import Spec
from pipelines.training.fit import assemble, cache_bytes, memory_explained
from pipelines.training.frames import FrameStore
from pipelines.training.stock import StockTraining


def _timed(work: Callable[[], object], device: torch.device) -> float:
    synchronise(device)
    start = time.perf_counter()
    work()
    synchronise(device)
    return time.perf_counter() - start


def step_seconds(spec: Spec, pairs: Sequence[Pair], rigs: Mapping[str, Rig], card: ModelCard) -> float:
    store = FrameStore(pairs[: spec.train.batch_size], rigs, card, cache_bytes(spec))
    with memory_explained(spec):
        learner, updater, batches = assemble(spec, Detector(spec.model, len(card.classes)), store)
        batch, calls = batches.at(0), 2 if learner.device.type == "cpu" else EAGER_CALLS + 3
        return min(_timed(lambda: learner.train_step(batch, updater), learner.device) for _ in range(calls))


def time_epochs(
    spec: Spec, pairs: Sequence[Pair], rigs: Mapping[str, Rig], card: ModelCard, baseline: bool, rounds: int
) -> list[dict[str, Any]]:
    """Alternate epochs over `pairs`, data loading included, after one each to warm up. Times are a step's."""
    device = pick_device(spec.train.device)
    torch.manual_seed(spec.train.seed)
    detector = Detector(spec.model, len(card.classes), spec.model.pretrained)
    epochs: dict[str, Callable[[], object]] = {}
    if baseline:
        epochs["stock fp32"] = StockTraining(spec, detector, pairs, rigs, card, amp=False).epoch
    if baseline and training_dtype(device) != torch.float32:
        epochs["stock AMP"] = StockTraining(spec, detector, pairs, rigs, card, amp=True).epoch
    learner, updater, batches = assemble(spec, detector, FrameStore(pairs, rigs, card, cache_bytes(spec)))
    # Most of a run is task-aligned. A warm-up's rate keeps the untrained model finite.
    learner.aligned = True
    updater.schedulers()
    epochs["pytorch"] = lambda: [learner.train_step(batch, updater) for batch in batches]

    seconds: dict[str, list[float]] = {name: [] for name in epochs}
    with memory_explained(spec):
        for _ in progress.track(range(rounds + 1), "Timing epochs"):
            for name, epoch in epochs.items():
                seconds[name].append(_timed(epoch, device) / len(batches))
    medians = {name: statistics.median(each[1:]) for name, each in seconds.items()}
    return [
        {
            "backend": name,
            "median_ms": 1000 * medians[name],
            "p95_ms": 1000 * float(np.percentile(each[1:], 95)),
            "fps": spec.train.batch_size / medians[name],
            "speedup": medians["stock fp32"] / medians[name] if baseline else None,
        }
        for name, each in seconds.items()
    ]
