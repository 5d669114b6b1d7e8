"""The small layers that the gate and the fusion operators are made of."""

from torch import nn


def conv(inputs: int, outputs: int, kernel: int = 3, bias: bool = True) -> nn.Module:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=bias)


def conv_norm(inputs: int, outputs: int, kernel: int = 3) -> nn.Module:
    return nn.Sequential(conv(inputs, outputs, kernel, bias=False), nn.BatchNorm2d(outputs))
