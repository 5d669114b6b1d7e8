"""One training step, as mmengine's Runner calls it."""

from contextlib import nullcontext

import torch
from mmengine.model import BaseModel
from torch import Tensor, nn

from pipelines.models.assignment import Targets, points_of
from pipelines.models.cpu_kernels import CpuKernels
from pipelines.models.detector import Detector
from pipelines.models.devices import Graphed, training_dtype
from pipelines.models.loss import tood_loss
from pipelines.training.augment import render
from pipelines.training.batches import Batch
from pipelines.training.updater import Updater


class _AsItIs(nn.Module):
    def forward(self, batch: Batch, training: bool) -> Batch:
        return batch


class Learner(BaseModel):
    """Augmentation, the detector and its loss. `aligned` switches from ATSS to task-aligned assignment."""

    def __init__(self, detector: Detector, window_wh: tuple[int, int], compile: bool = False) -> None:
        super().__init__(_AsItIs())
        self.detector, self.window_wh, self.aligned = detector, window_wh, False
        self.device = detector.gain.device
        self.dtype = training_dtype(self.device)
        self._network = torch.compile(detector.forward, dynamic=False) if compile else detector.forward
        self._gradients = Graphed(self._forward_backward, self.device)

    def forward(self, *tensors: Tensor, mode: str = "loss") -> dict[str, Tensor]:
        batch = Batch(*(tensor.to(self.device, non_blocking=True) for tensor in tensors))
        rgb, thermal = render(batch.frames, batch.lookups, batch.tones, batch.patches, self.window_wh)
        half = self.dtype != torch.float32
        with (
            torch.autocast(self.device.type, self.dtype if half else None, half, cache_enabled=False),
            CpuKernels() if self.device.type == "cpu" else nullcontext(),
        ):
            boxes, scores = self._network(rgb, thermal)
        points = points_of(self.window_wh[::-1], tuple(self.detector.strides), self.device)
        class_loss, box_loss = tood_loss(boxes, scores, points, Targets(*batch[4:]), self.aligned)
        return {"total_loss": class_loss + box_loss}

    def _forward_backward(self, *tensors: Tensor, updater: Updater, aligned: bool) -> Tensor:
        loss = self(*tensors)["total_loss"]
        updater.backward(loss)
        return loss.detach()

    def train_step(self, data: Batch, optim_wrapper: Updater) -> dict[str, Tensor]:
        """With several processes, mmengine's wrapper makes these same calls, without the graph."""
        loss = self._gradients(data, updater=optim_wrapper, aligned=self.aligned)
        optim_wrapper.step()
        optim_wrapper.zero_grad()
        return {"loss": loss}
