"""TOOD's deformable sampling, as a bilinear look-up with static shapes."""

import torch
from torch import Tensor, nn


def cell_grid(height: int, width: int, device: torch.device) -> Tensor:
    """(2, height, width): each cell's x and y."""
    ys, xs = (torch.arange(side, device=device, dtype=torch.float32) for side in (height, width))
    return torch.stack([xs[None].expand(height, width), ys[:, None].expand(height, width)])


class Sampler(nn.Module):
    def forward(self, values: Tensor, offsets: Tensor) -> Tensor:
        """Read each channel of `values` (N, 4, h, w) at its cell plus `offsets` (N, 8, h, w: dy, dx each).

        Outside the map, values are zero.
        """
        height, width = (int(side) for side in values.shape[2:])
        xs, ys = cell_grid(height, width, values.device)
        offsets = offsets.reshape(-1, 2, height, width)
        across = (offsets[:, 1] + (xs + 0.5)) * (2 / width) - 1
        down = (offsets[:, 0] + (ys + 0.5)) * (2 / height) - 1
        planes = values.reshape(-1, 1, height, width)
        sampled = nn.functional.grid_sample(planes, torch.stack([across, down], dim=3), align_corners=False)
        return sampled.reshape(-1, 4, height, width)
