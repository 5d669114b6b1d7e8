"""Stock MMDetection's inference, as the baseline of benchmarks."""

import numpy as np
import torch

from pipelines.inference.backends.pytorch import as_planes
from pipelines.models.detector import Detector
from pipelines.models.devices import pick_device
from pipelines.models.reference import Reference
from pipelines.portable.boxes import Detections
from pipelines.portable.card import ModelCard


class StockDetector:
    def __init__(self, detector: Detector, card: ModelCard, device: str = "auto", amp: bool = False) -> None:
        self.device, self.amp = pick_device(device), amp
        self.reference = Reference(detector).to(self.device).eval()
        self.reference.head.test_cfg.update(score_thr=card.min_score, max_per_img=card.max_detections)

    @torch.no_grad()
    def __call__(self, rgb: np.ndarray, thermal: np.ndarray) -> list[Detections]:
        """Network-size uint8 batches to detections in the network's pixels."""
        with torch.autocast(self.device.type, enabled=self.amp):
            found = self.reference.predict(as_planes(rgb).to(self.device), as_planes(thermal).to(self.device))
        return [
            Detections(*(each[key].cpu().numpy() for key in ("bboxes", "scores", "labels"))) for each in found
        ]
