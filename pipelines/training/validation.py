"""Scoring the val pairs during training, each process taking its share."""

import numpy as np
from mmengine import dist

from pipelines import progress
from pipelines.data.leakage import seen
from pipelines.data.records import Pair
from pipelines.inference.backends.pytorch import TorchBackend
from pipelines.metrics.coco import coco_scores
from pipelines.models.detector import Detector
from pipelines.parallel import ordered_map
from pipelines.portable.boxes import Detections
from pipelines.portable.preprocess import fitted_wh
from pipelines.runs import Run
from pipelines.training.frames import FrameStore

BATCH = {"cpu": 2, "cuda": 16}


def _unseen_val(run: Run) -> list[Pair]:
    """The val pairs, less those that the model it started from trained on."""
    pairs = run.pairs("val")
    if not run.spec.model.init_from:
        return pairs
    unseen = [pair for pair, known in zip(pairs, seen(pairs, run.trained_on), strict=True) if not known]
    if len(unseen) < len(pairs):
        progress.warn(
            f"{len(pairs) - len(unseen)} of {len(pairs)} val pairs are not scored: "
            "they share a frame with what this run or model.init_from trained on."
        )
    return unseen


class Validator:
    def __init__(self, run: Run, budget: float) -> None:
        self.card, self.pairs = run.card, _unseen_val(run)
        self.mine = self.pairs[dist.get_rank() :: dist.get_world_size()]
        self.store = FrameStore(self.mine, run.rigs, run.card, budget)

    def _input(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        canvas = self.store[index]
        width, height = fitted_wh(self.mine[index].aligned_wh, canvas.shape[1::-1])
        return self.card.network_input(canvas[:height, :width, :3], canvas[:height, :width, 3])

    def _detect(self, detector: Detector) -> list[Detections]:
        device = detector.gain.device
        backend, size = TorchBackend(detector, str(device), capture=False), BATCH[device.type]
        found = []
        for start in range(0, len(self.mine), size):
            indices = range(start, min(start + size, len(self.mine)))
            outputs = backend(*map(np.stack, zip(*ordered_map(self._input, indices), strict=True)))
            for index, boxes, scores in zip(indices, *outputs, strict=True):
                found.append(self.card.detections(boxes, scores, self.mine[index].aligned_wh))
        return found

    def __call__(self, detector: Detector) -> dict[str, float]:
        """Empty where val holds no box to find."""
        if not self.pairs:
            return {}
        # Each process has its own norm statistics; score the ones that will be saved.
        for buffer in detector.buffers():
            dist.broadcast(buffer)
        shards = dist.all_gather_object(self._detect(detector))
        found = [shards[index % len(shards)][index // len(shards)] for index in range(len(self.pairs))]
        scores = coco_scores([pair.labels for pair in self.pairs], found, self.card.classes)
        if scores["ap"] is None:
            return {}
        return {"val_ap": scores["ap"], "val_ap50": scores["ap50"], "val_pairs": sum(map(len, shards))}
