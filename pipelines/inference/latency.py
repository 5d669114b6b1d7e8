"""The time that one pair takes on this machine, and where it goes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from pipelines.data.images import read_frame
from pipelines.data.records import Pair
from pipelines.inference.contenders import STOCK, Contender, Input
from pipelines.inference.timing import alternate, summary
from pipelines.portable.card import ModelCard
from pipelines.portable.rig import Rig
from pipelines.spec.bench import BenchSpec

# The parts are quick, so they need less time than a whole pass for as steady a median.
PART_SHARE = 0.2


class Sample:
    """A few real pairs, in rotation."""

    def __init__(self, pairs: Sequence[Pair], rigs: Mapping[str, Rig], count: int) -> None:
        # A video is read in order, as it would be in use; other pairs are spread over the set.
        step = 1 if pairs[0].rgb.frame is not None else max(1, len(pairs) // count)
        self.pairs, self._rigs = pairs[::step][:count], rigs
        self._frames = [self.read(index) for index in range(len(self.pairs))]

    def read(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        pair = self.pairs[index % len(self.pairs)]
        return read_frame(pair.rgb, "rgb"), read_frame(pair.thermal, "thermal")

    def register(self, card: ModelCard, index: int) -> Input:
        index %= len(self.pairs)
        rgb, thermal, frame_wh = card.prepare(self._rigs[self.pairs[index].rig], *self._frames[index])
        return Input(rgb[None], thermal[None], frame_wh)

    def feeding(self, card: ModelCard, work: Callable[[Input], object]) -> Callable[[int], object]:
        """`work` as a function of the frame's number, with registration already done."""
        inputs = [self.register(card, index) for index in range(len(self.pairs))]
        return lambda index: work(inputs[index % len(inputs)])


def time_passes(contenders: Sequence[Contender], sample: Sample, effort: BenchSpec) -> list[np.ndarray]:
    """Each contender's milliseconds from network-size arrays to boxes, frame by frame."""
    works = {index: sample.feeding(each.card, each) for index, each in enumerate(contenders)}
    return list(alternate(works, effort.rounds, effort.seconds).values())


def _time_parts(works: Mapping[str, Callable[[int], object]], effort: BenchSpec) -> dict[str, float]:
    times = alternate(works, effort.rounds, effort.seconds * PART_SHARE, "Timing the parts")
    return {name: float(np.median(each)) for name, each in times.items()}


def _fusing(sample: Sample, card: ModelCard, backend: Any) -> Callable[[int], object]:
    return sample.feeding(card, lambda given: backend.fuse_only(given.rgb, given.thermal))


def measure_latency(
    contenders: Sequence[Contender], sample: Sample, effort: BenchSpec, gateless: Any = None
) -> list[dict[str, Any]]:
    """A row a contender. `gateless` is the PyTorch contender's back end without its gates.

    The gate costs less than a whole pass varies, so it is timed as the difference between the two stems.
    """
    times = time_passes(contenders, sample, effort)
    stock = next(
        (np.median(t) for each, t in zip(contenders, times, strict=True) if each.name == STOCK), None
    )
    read_ms = _time_parts({"read": sample.read}, effort)["read"]
    register_ms: dict[tuple[int, int], float] = {}
    rows = []
    for contender, passes in zip(contenders, times, strict=True):
        card, row = contender.card, summary(passes)
        if card.input_wh not in register_ms:
            register_ms[card.input_wh] = _time_parts({"": partial(sample.register, card)}, effort)[""]
        stems = {}
        if contender.name == "pytorch":
            backends = {"fuse": contender.backend, **({"gateless": gateless} if gateless else {})}
            stems = _time_parts({key: _fusing(sample, card, each) for key, each in backends.items()}, effort)
        network = contender.before_nms(passes)
        gate_ms = stems["fuse"] - stems["gateless"] if "gateless" in stems else None
        parts = {
            "read": read_ms,
            "register": register_ms[card.input_wh],
            "fuse": stems.get("fuse"),
            "network": float(np.median(network)) - stems.get("fuse", 0),
            "nms": float(np.median(passes - network)) if contender.backend else None,
        }
        rows.append(
            {
                "backend": contender.name,
                **row,
                "speedup": None if stock is None else float(stock / row["median_ms"]),
                "stages_ms": parts,
                "gate_share": gate_ms and gate_ms / row["median_ms"],
                "input_wh": card.input_wh,
                "network_only": False,
            }
        )
    return rows
