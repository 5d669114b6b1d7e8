"""The optimiser's step: clipped, skipped if not finite, and averaged, without waiting on the device."""

import copy
from typing import Any

import torch
from mmengine.optim import CosineAnnealingLR, LinearLR, OptimWrapper
from torch import Tensor

from pipelines.models.detector import Detector
from pipelines.spec.train import TrainSpec

FLOAT16_LOSS_SCALE = 1024.0


def _optimizer(detector: Detector, spec: TrainSpec) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in detector.named_parameters():
        rate = spec.lr * (spec.backbone_lr if name.startswith("backbone.") else 1)
        decay = spec.weight_decay if parameter.ndim > 1 or spec.optimizer == "sgd" else 0
        if parameter.requires_grad:
            groups.setdefault((rate, decay), []).append(parameter)
    listed = [{"params": each, "lr": rate, "weight_decay": decay} for (rate, decay), each in groups.items()]
    if spec.optimizer == "adamw":
        return torch.optim.AdamW(listed, spec.lr, fused=True)
    optimizer = torch.optim.SGD(listed, spec.lr, momentum=0.9, fused=True)
    # Fused SGD would leave these uninitialised if it skipped its first step.
    for parameter in (parameter for each in groups.values() for parameter in each):
        optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return optimizer


def _floats(detector: Detector) -> list[Tensor]:
    return [tensor for tensor in detector.state_dict().values() if tensor.is_floating_point()]


class Updater(OptimWrapper):
    """`result` is the model to score and keep: the running average, or else the detector itself."""

    def __init__(self, detector: Detector, spec: TrainSpec, steps: int, dtype: torch.dtype) -> None:
        super().__init__(_optimizer(detector, spec))
        self.detector, self.spec, self.steps, self.steps_done = detector, spec, steps, 0
        self.result = copy.deepcopy(detector) if spec.average else detector
        self._averaged = _floats(self.result), _floats(detector)
        # Gradients stay in place, because a CUDA graph writes to fixed addresses.
        self._gradients = []
        for parameter in (parameter for parameter in detector.parameters() if parameter.requires_grad):
            parameter.grad = torch.zeros_like(parameter)
            self._gradients.append(parameter.grad)
        self._statistics = [each for name, each in detector.named_buffers() if "running_" in name]
        self._good_statistics = self._flat_statistics()
        self._scales_loss = dtype == torch.float16
        self.loss_scale = detector.gain.new_full((), FLOAT16_LOSS_SCALE if self._scales_loss else 1)
        self.skipped_in_a_row = torch.zeros_like(self.loss_scale)

    def _flat_statistics(self) -> Tensor:
        return torch.cat([self.detector.gain.new_zeros(0), *self._statistics])

    def schedulers(self) -> list[Any]:
        """The rate's schedule, advanced to the step that training has reached."""
        spec, schedulers = self.spec, []
        warmup = spec.warmup_steps
        if spec.schedule == "cosine":
            warmup = min(warmup, self.steps // 5)
        if warmup > 1:
            schedulers.append(LinearLR(self, 0.001, end=warmup, by_epoch=False))
        if spec.schedule == "cosine":
            schedulers.append(
                CosineAnnealingLR(self, eta_min_ratio=0.01, begin=warmup, end=self.steps, by_epoch=False)
            )
        for _ in range(self.steps_done):
            for scheduler in schedulers:
                scheduler.step()
        return schedulers

    def backward(self, loss: Tensor, **options: Any) -> None:
        (loss * self.loss_scale).backward(**options)

    def zero_grad(self, **options: Any) -> None:
        torch._foreach_zero_(self._gradients)

    @torch.no_grad()
    def step(self, **options: Any) -> None:
        norm = torch.nn.utils.get_total_norm(self._gradients, foreach=True)
        statistics = self._flat_statistics()
        finite = norm.isfinite() & statistics.isfinite().all()
        # Fused optimisers divide the gradients by `grad_scale`, and do nothing if `found_inf` is set.
        self.optimizer.grad_scale = torch.maximum(self.loss_scale, norm / self.spec.clip_norm)
        self.optimizer.found_inf = (~finite).float()
        self.optimizer.step()
        self.steps_done += 1
        self.skipped_in_a_row.add_(1).mul_(~finite)
        if self._scales_loss:
            self.loss_scale.mul_(torch.where(finite, 2 ** (1 / 1000), 0.5)).clamp_(1, 65536)
        if self._statistics:
            self._good_statistics = torch.where(finite, statistics, self._good_statistics)
            sizes = [len(each) for each in self._statistics]
            torch._foreach_copy_(self._statistics, self._good_statistics.split(sizes))
        if self.spec.average:
            window = min(self.spec.average * self.steps, self.steps_done / 5)
            torch._foreach_lerp_(*self._averaged, 1 / max(window, 1))

    def snapshot(self) -> dict[str, Any]:
        return {
            "step": self.steps_done,
            "weights": self.detector.state_dict(),
            "result": self.result.state_dict(),
            "moments": self.optimizer.state_dict()["state"],
            "loss_scale": self.loss_scale,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps_done = state["step"]
        self.detector.load_state_dict(state["weights"])
        self.result.load_state_dict(state["result"])
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state["moments"]})
        # A run that began without float16 has found no scale yet.
        if self._scales_loss and state["loss_scale"] > 1:
            self.loss_scale.copy_(state["loss_scale"])
        self._good_statistics = self._flat_statistics()
