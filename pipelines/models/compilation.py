"""`torch.compile`, part by part: blocks that repeat share one compilation, which saves most of the wait."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from pipelines.models.detector import Detector

# The endings of timm's names for the blocks that a backbone repeats.
_BLOCKS = ("Block", "Bottleneck", "Residual")
# PyTorch counts each shape of each block against one limit, and past it stops compiling.
_SHAPES = 256


def can_compile(device: torch.device) -> bool:
    """It needs Triton, a C compiler and Python's headers; trying is the one sure test for all of them."""
    try:
        torch.compile(lambda values: values.sin() + 1)(torch.zeros(2, device=device))
    except RuntimeError:
        return False
    return True


def compiled(detector: Detector) -> Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]:
    """The detector's forward pass. Its blocks stay compiled; those of its copies are not."""
    torch._dynamo.config.cache_size_limit = max(_SHAPES, torch._dynamo.config.cache_size_limit)
    for module in detector.backbone.modules():
        if type(module).__name__.endswith(_BLOCKS):
            module.compile(dynamic=False)
    head: Any = detector.bbox_head
    parts = detector.fuse, detector.neck.forward, head.level
    fuse, neck, level = (torch.compile(part, dynamic=False) for part in parts)
    return lambda rgb, thermal: head(neck(detector.backbone(fuse(rgb, thermal))), level)
