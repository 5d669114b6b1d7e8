"""Folding batch norm into the convolution before it."""

import copy
from itertools import pairwise

from timm.layers import BatchNormAct2d
from torch import nn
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
