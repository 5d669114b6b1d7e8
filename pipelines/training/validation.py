"""Scoring the val pairs during training, each process taking its share."""

import numpy as np
from mmengine import dist

from pipelines.inference.backends.pytorch import TorchBackend
from pipelines.metrics.coco import coco_scores
from pipelines.models.detector import Detector
from pipelines.parallel import ordered_map
from pipelines.portable.boxes import Detections
from pipelines.portable.preprocess import fitted_wh
from pipelines.runs import Run
from pipelines.training.frames import FrameStore

BATCH = {"cpu": 2, "cuda": 16}


class Validator:
    def __init__(self, run: Run, budget: float) -> None:
        self.card, self.pairs = run.card, run.pairs("val")
        self.mine = self.pairs[dist.get_rank() :: dist.get_world_size()]
        self.store = FrameStore(self.mine, run.rigs, run.card, budget) if self.mine else []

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
