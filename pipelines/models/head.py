"""MMDetection's TOOD head, with its own layers and weights, run with static shapes."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from pipelines.models.openmmlab import TOODHead, mmdet_scope
from pipelines.models.sampling import Sampler, cell_grid
from pipelines.spec.model import ModelSpec

ANCHOR_STRIDES = 8
"""The side of ATSS's square anchors, in strides."""


def head_config(spec: ModelSpec, num_classes: int, strides: Sequence[int]) -> dict[str, Any]:
    """The arguments of `TOODHead` that decide its layers."""
    return {
        "num_classes": num_classes,
        "in_channels": spec.channels,
        "feat_channels": spec.channels,
        "stacked_convs": spec.head_convs,
        "norm_cfg": {"type": "GN", "num_groups": math.gcd(32, spec.channels // 2)},
        "anchor_generator": {
            "type": "AnchorGenerator",
            "ratios": [1.0],
            "octave_base_scale": ANCHOR_STRIDES,
            "scales_per_octave": 1,
            "strides": list(strides),
        },
    }


class StaticHead(TOODHead):
    def __init__(self, spec: ModelSpec, num_classes: int, strides: Sequence[int]) -> None:
        with mmdet_scope():
            super().__init__(**head_config(spec, num_classes, strides))
        self.strides = list(strides)
        self.sampler = Sampler()
        self.init_weights()

    def forward(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Returns float32 boxes (N, points, 4) in input pixels and scores (N, points, classes)."""
        boxes, scores = zip(*(self._level(index, level) for index, level in enumerate(levels)), strict=True)
        return torch.cat(boxes, dim=2).transpose(1, 2), torch.cat(scores, dim=2).transpose(1, 2)

    def _level(self, index: int, features: Tensor) -> tuple[Tensor, Tensor]:
        layers, dtype = [], features.dtype
        for conv in self.inter_convs:
            # CUDA's autocast leaves group norm's output in float32.
            features = conv(features).to(dtype)
            layers.append(features)
        stack = torch.cat(layers, dim=1)
        pooled = stack.mean(dim=(2, 3), keepdim=True)
        logits = self.tood_cls(self._task(self.cls_decomp, stack, pooled)).float()
        log_sides = self.tood_reg(self._task(self.reg_decomp, stack, pooled)).float()
        alignment = self.cls_prob_module(stack).float()
        offsets = self.reg_offset_module(stack).float()

        # The floor keeps the root's gradient finite.
        scores = (logits.sigmoid() * alignment.sigmoid()).clamp(min=1e-24).sqrt()
        # The cap is far past any frame, and keeps the result within float16.
        sides = log_sides.clamp(max=8).exp() * self.scales[index].scale.float()
        cells = cell_grid(int(stack.shape[2]), int(stack.shape[3]), stack.device)
        boxes = torch.cat([cells - sides[:, :2], cells + sides[:, 2:]], dim=1)
        moved = self.sampler(boxes, offsets)
        inverted = (moved[:, 0:1] > moved[:, 2:3]) | (moved[:, 1:2] > moved[:, 3:4])
        return (torch.where(inverted, boxes, moved) * self.strides[index]).flatten(2), scores.flatten(2)

    def _task(self, decomposition: nn.Module, stack: Tensor, pooled: Tensor) -> Tensor:
        """Stock scales the kernel for each image; scaling the features instead keeps it a convolution."""
        gains = decomposition.layer_attention(pooled).expand(-1, -1, self.feat_channels, 1)
        return decomposition.reduction_conv(stack * gains.reshape(-1, int(stack.shape[1]), 1, 1))
