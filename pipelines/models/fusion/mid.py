"""A trunk for each camera, their features mixed by a learned gate at every stride."""

import copy

import torch
from torch import Tensor, nn

from pipelines.models.fusion.base import Operator


class _TwoTrunks(nn.Module):
    def __init__(self, trunk: nn.Module, channels: list[int]) -> None:
        super().__init__()
        self.rgb, self.thermal = trunk, copy.deepcopy(trunk)
        self.mixers = nn.ModuleList(nn.Conv2d(2 * width, 2, 1) for width in channels)
        for parameter in self.mixers.parameters():
            nn.init.zeros_(parameter)

    def forward(self, both: Tensor) -> list[Tensor]:
        mixed = []
        for mixer, rgb, thermal in zip(
            self.mixers, self.rgb(both[:, :3]), self.thermal(both[:, 3:]), strict=True
        ):
            shares = mixer(torch.cat([rgb, thermal], dim=1)).sigmoid()
            mixed.append(rgb * shares[:, 0:1] + thermal * shares[:, 1:2])
        return mixed


class MidFusion(Operator):
    def forward(self, rgb: Tensor, thermal: Tensor) -> Tensor:
        return torch.cat([rgb, thermal], dim=1)

    def adapt(self, backbone: nn.Module, channels: list[int]) -> nn.Module:
        return _TwoTrunks(backbone, channels)
