"""`concat`, in which a blank camera is left out and the other takes its share."""

import torch
from torch import Tensor, nn

from pipelines.models.fusion.concat import Concatenate

CELL = 8
"""Contrast is measured between the means of cells this wide, so that noise and hot pixels do not count."""
BLANK = 0.07
"""A camera with less contrast, about 4 grey levels, is left out; one with twice as much counts in full."""


class Failover(Concatenate):
    """Zero and a doubled survivor give the first layer the response that it was pretrained to have."""

    def forward(self, rgb: Tensor, thermal: Tensor) -> Tensor:
        both = super().forward(rgb, thermal)
        cells = nn.functional.avg_pool2d(both.detach(), CELL)
        contrast = cells.amax(dim=(2, 3), keepdim=True) - cells.amin(dim=(2, 3), keepdim=True)
        working = (contrast / BLANK - 1).clamp(0, 1)
        colour, heat = working[:, :3].amax(dim=1, keepdim=True), working[:, 3:]
        return both * torch.cat([colour * (2 - heat)] * 3 + [heat * (2 - colour)], dim=1)
