"""Both cameras as four channels of a widened first layer."""

import torch
from torch import Tensor, nn

from pipelines.models.fusion.base import Operator


class Concatenate(Operator):
    def forward(self, rgb: Tensor, thermal: Tensor) -> Tensor:
        # Added plane by plane, which is several times faster than a mean over three channels.
        return torch.cat([rgb, (thermal[:, 0:1] + thermal[:, 1:2] + thermal[:, 2:3]) / 3], dim=1)

    def adapt(self, backbone: nn.Module, channels: list[int]) -> nn.Module:
        """Each camera starts with half of the pretrained response."""
        first = next(module for module in backbone.modules() if isinstance(module, nn.Conv2d))
        weight = first.weight.detach()
        first.weight = nn.Parameter(torch.cat([weight, weight.sum(dim=1, keepdim=True)], dim=1) / 2)
        first.in_channels = 4
        return backbone
