"""Folding batch norm into the convolution before it, and on a GPU the ReLU and the shortcut too."""

import copy
from itertools import pairwise

import torch
from timm.layers import BatchNormAct2d, DropPath
from timm.models.resnet import BasicBlock, Bottleneck
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from pipelines.models.detector import Detector

# Modules that run their children in the order in which they declare them.
_IN_ORDER = {"Sequential", "FeatureListNet", "BasicBlock", "Bottleneck", "ConvBnAct", "ConvNormAct"}
_IN_ORDER |= {"InvertedResidual", "DepthwiseSeparableConv", "EdgeResidual", "MobileNetV3Features"}


def for_inference(detector: Detector) -> Detector:
    """An equivalent copy that cannot be trained."""
    folded = copy.deepcopy(detector).eval()
    for parent in [module for module in folded.modules() if type(module).__name__ in _IN_ORDER]:
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and type(norm) in (nn.BatchNorm2d, BatchNormAct2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))
    return folded.requires_grad_(False)


class _CudnnUnit(nn.Module):
    """A folded ResNet block, as one cuDNN call for each convolution."""

    def __init__(self, convs: list[nn.Conv2d], downsample: nn.Module | None) -> None:
        super().__init__()
        self.convs, self.downsample = nn.ModuleList(convs), downsample or nn.Identity()

    def forward(self, image: Tensor) -> Tensor:
        shortcut, (*first, last) = self.downsample(image), self.convs
        for conv in first:
            image = torch.cudnn_convolution_relu(image, conv.weight, *_settings(conv))
        return torch.cudnn_convolution_add_relu(image, last.weight, shortcut, 1, *_settings(last))


def _settings(conv: nn.Conv2d) -> tuple[object, ...]:
    return conv.bias, conv.stride, conv.padding, conv.dilation, conv.groups


def fuse_for_cudnn(folded: Detector) -> None:
    """Swap, in place, each ResNet block that holds only plain convolutions and ReLUs."""
    for parent in list(folded.backbone.modules()):
        for name, block in parent.named_children():
            layers = [layer for key, layer in block.named_children() if key != "downsample"]
            convs = [layer for layer in layers if type(layer) is nn.Conv2d and layer.groups == 1]
            plain = all(layer in convs or type(layer) in (nn.ReLU, nn.Identity, DropPath) for layer in layers)
            if type(block) in (BasicBlock, Bottleneck) and plain:
                setattr(parent, name, _CudnnUnit(convs, block.downsample))
