"""Bilateral guided fusion."""

import torch
from torch import Tensor, nn

from pipelines.models.fusion.base import Operator
from pipelines.models.layers import conv, conv_norm


class _Branch(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.detail = conv_norm(3, 6), conv_norm(6, 6)
        self.attention = nn.Sequential(conv(6, 6), nn.ReLU(inplace=True), conv(6, 6), nn.Sigmoid())

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        embedded = self.embed(image)
        return embedded, self.detail(embedded), self.attention(embedded)


class BilateralGuided(Operator):
    def __init__(self) -> None:
        super().__init__()
        self.rgb, self.thermal = _Branch(), _Branch()
        self.merge = nn.Sequential(conv_norm(12, 3), nn.ReLU(inplace=True))

    def forward(self, rgb: Tensor, thermal: Tensor) -> Tensor:
        rgb, rgb_detail, rgb_attention = self.rgb(rgb)
        thermal, thermal_detail, thermal_attention = self.thermal(thermal)
        guided = rgb + rgb_detail * thermal_attention, thermal + thermal_detail * rgb_attention
        return self.merge(torch.cat(guided, dim=1))
