"""What a fusion operator provides."""

from torch import nn


class Operator(nn.Module):
    """`forward(rgb, thermal)` takes two standardised (N, 3, H, W) images and returns the backbone's input."""

    cameras: tuple[str, ...] = ("rgb", "thermal")

    def adapt(self, backbone: nn.Module, channels: list[int]) -> nn.Module:
        """Fit a three-channel backbone, whose outputs have `channels`, to this operator's output."""
        return backbone
