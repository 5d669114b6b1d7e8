"""What a benchmark compares: each takes one network-size pair to boxes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from pipelines.inference.backends import Backend
from pipelines.inference.hardware import peak_memory
from pipelines.inference.model import load_model
from pipelines.inference.timing import WARM_UP_CALLS
from pipelines.portable.boxes import Detections
from pipelines.portable.bundle import is_bundle
from pipelines.portable.card import ModelCard
from pipelines.runs import Run

COMPILED, STOCK, STOCK_AMP = "pytorch compiled", "stock fp32", "stock AMP"


class Entry(NamedTuple):
    """A run's or a bundle's folder, and a back end's name or one of the three above."""

    folder: Path
    backend: str | None


class Input(NamedTuple):
    rgb: np.ndarray
    thermal: np.ndarray
    frame_wh: tuple[int, int]


@dataclass
class Contender:
    """Stock MMDetection has no `backend`: its NMS cannot be timed apart. `nms_ms` grows with each call."""

    name: str
    card: ModelCard
    backend: Backend | None = None
    stock: Callable[[np.ndarray, np.ndarray], list[Detections]] | None = None
    nms_ms: list[float] = field(default_factory=list)

    def __call__(self, given: Input) -> Detections:
        if self.backend is None:
            assert self.stock
            return self.stock(given.rgb, given.thermal)[0]
        boxes, scores = self.backend(given.rgb, given.thermal)
        start = perf_counter()
        found = self.card.detections(boxes[0], scores[0], given.frame_wh)
        self.nms_ms.append(1000 * (perf_counter() - start))
        return found

    def before_nms(self, passes: np.ndarray) -> np.ndarray:
        """The milliseconds of the latest calls, less their NMS where that is known."""
        return passes - np.array(self.nms_ms[-len(passes) :] or 0.0)


def load_contender(entry: Entry, device: str) -> Contender:
    if entry.backend not in (COMPILED, STOCK, STOCK_AMP):
        model = load_model(entry.folder, entry.backend, device)
        bundle = f" {model.precision} ({entry.folder.name})" if is_bundle(entry.folder) else ""
        return Contender(model.backend.name + bundle, model.card, model.backend)

    from pipelines.inference.backends.pytorch import TorchBackend
    from pipelines.models.checkpoint import load_detector

    run = Run(entry.folder)
    if entry.backend == COMPILED:
        return Contender(COMPILED, run.card, TorchBackend(load_detector(run), device, compile=True))

    from pipelines.inference.stock import StockDetector

    stock = StockDetector(load_detector(run), run.card, device, amp=entry.backend == STOCK_AMP)
    return Contender(entry.backend, run.card, stock=stock)


def gateless_twin(run: Run, device: str) -> Any:
    """The run's PyTorch back end with the gates taken out. Its boxes mean nothing; its time does."""
    from pipelines.inference.backends.pytorch import TorchBackend
    from pipelines.models.checkpoint import read_weights
    from pipelines.models.detector import Detector

    twin = Detector(run.spec.model.model_copy(update={"gate": False}), len(run.card.classes))
    twin.load_state_dict(read_weights(run.weights()), strict=False)
    return TorchBackend(twin.eval(), device)


def memory_alone(folder: str, backend: str | None, device: str) -> dict[str, float | None]:
    """Call in a fresh process: its peak is then that of loading and running this one contender."""
    contender = load_contender(Entry(Path(folder), backend), device)
    width, height = contender.card.input_wh
    rgb, thermal = (np.full((1, height, width, channels), 128, np.uint8) for channels in (3, 1))
    for _ in range(WARM_UP_CALLS):
        contender(Input(rgb, thermal, (width, height)))
    return peak_memory()
