"""Equivalent layers for a runtime that lacks an operator, or runs it slowly.

For a board, the exporter itself writes group norm with InstanceNormalization and GELU with Erf.
"""

import torch
from timm.layers import LayerNorm2d
from torch import Tensor, nn

from pipelines.models.export.targets import Target
from pipelines.models.sampling import Sampler, cell_grid


class GatherSampler(nn.Module):
    """`Sampler` as four look-ups, for a TensorRT without GridSample."""

    def forward(self, values: Tensor, offsets: Tensor) -> Tensor:
        height, width = (int(side) for side in values.shape[2:])
        xs, ys = cell_grid(height, width, values.device)
        offsets = offsets.reshape(-1, 2, height, width)
        planes = values.reshape(-1, height * width)
        columns = _neighbours(xs, offsets[:, 1], width)
        terms = [
            # The index is formed in integers: float16 cannot count past 2048.
            planes.gather(1, (row * width + column).reshape(-1, height * width)).reshape(-1, height, width)
            * (down * across)
            for row, down in _neighbours(ys, offsets[:, 0], height)
            for column, across in columns
        ]
        return (terms[0] + terms[1] + terms[2] + terms[3]).reshape(-1, 4, height, width)


def _neighbours(cells: Tensor, offsets: Tensor, size: int) -> list[tuple[Tensor, Tensor]]:
    """Along one axis, the two cells around each position and their weights, which are zero off the map."""
    whole = offsets.floor()
    fraction, found = offsets - whole, []
    for cell, weight in ((cells + whole, 1 - fraction), (cells + whole + 1, fraction)):
        nearest = cell.clamp(0, size - 1)
        found.append((nearest.long(), weight * (1 - (cell - nearest).abs()).relu()))
    return found


class ScaledLayerNorm(nn.Module):
    """Layer norm that divides by the largest deviation first: in float16, squares overflow past 256."""

    def __init__(self, norm: nn.LayerNorm) -> None:
        super().__init__()
        self.axis, shape = (1, (-1, 1, 1)) if isinstance(norm, LayerNorm2d) else (-1, (-1,))
        self.root_epsilon = norm.eps**0.5
        self.weight, self.bias = (
            nn.Parameter(each.reshape(shape), False) for each in (norm.weight, norm.bias)
        )

    def forward(self, features: Tensor) -> Tensor:
        centred = features - features.mean(self.axis, keepdim=True)
        scale = centred.abs().amax(self.axis, keepdim=True) + self.root_epsilon
        unit, floor = centred / scale, torch.tensor(self.root_epsilon) / scale
        deviation = ((unit * unit).mean(self.axis, keepdim=True) + floor * floor).sqrt()
        return unit / deviation * self.weight + self.bias


class PooledGroupNorm(nn.Module):
    """Group norm from each channel's statistics. A CPU runtime then keeps its channels-last layout."""

    def __init__(self, norm: nn.GroupNorm) -> None:
        super().__init__()
        self.shape, self.epsilon = (1, norm.num_groups, -1, 1), norm.eps
        self.weight, self.bias = (
            nn.Parameter(each.reshape(self.shape), False) for each in (norm.weight, norm.bias)
        )

    def forward(self, features: Tensor) -> Tensor:
        means = features.mean(dim=(2, 3), keepdim=True)
        centred = features - means
        variances = (centred * centred).mean(dim=(2, 3), keepdim=True).reshape(self.shape)
        means = means.reshape(self.shape)
        offsets = means - means.mean(dim=2, keepdim=True)
        gains = (
            self.weight / ((variances + offsets * offsets).mean(dim=2, keepdim=True) + self.epsilon).sqrt()
        )
        return centred * gains.reshape(1, -1, 1, 1) + (offsets * gains + self.bias).reshape(1, -1, 1, 1)


class ChannelLayerNorm(nn.Module):
    """Layer norm over the channels where they lie, which spares OpenVINO two slow transposes."""

    def __init__(self, norm: LayerNorm2d) -> None:
        super().__init__()
        self.epsilon = norm.eps
        self.weight, self.bias = (
            nn.Parameter(each.reshape(1, -1, 1, 1), False) for each in (norm.weight, norm.bias)
        )

    def forward(self, features: Tensor) -> Tensor:
        centred = features - features.mean(dim=1, keepdim=True)
        variance = (centred * centred).mean(dim=1, keepdim=True)
        return centred * (1 / (variance + self.epsilon).sqrt()) * self.weight + self.bias


def rewrite_for(target: Target | None, network: nn.Module) -> None:
    """Swap, in place, each layer whose operator `target` lacks; with none, those that are slow on a CPU."""
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if target is None:
                if type(layer) is nn.GroupNorm and layer.affine:
                    setattr(parent, name, PooledGroupNorm(layer))
                elif isinstance(layer, LayerNorm2d):
                    setattr(parent, name, ChannelLayerNorm(layer))
            elif isinstance(layer, Sampler) and "GridSample" not in target.operators:
                setattr(parent, name, GatherSampler())
            elif isinstance(layer, nn.LayerNorm) and "LayerNormalization" not in target.operators:
                setattr(parent, name, ScaledLayerNorm(layer))
