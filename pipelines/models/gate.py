"""The paper's sigmoid gate."""

from torch import nn

from pipelines.models.layers import conv_norm


def make_gate() -> nn.Module:
    """One camera's per-pixel, per-channel weights in 0..1."""
    return nn.Sequential(conv_norm(3, 3, kernel=1), nn.Sigmoid())
