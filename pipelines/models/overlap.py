"""Overlap of boxes that broadcast. MMDetection's own copies from the host, which a CUDA graph forbids."""

import torch
from torch import Tensor


def _area(left: Tensor, top: Tensor, right: Tensor, bottom: Tensor) -> Tensor:
    return (right - left).clamp(min=0) * (bottom - top).clamp(min=0)


def _shared_and_union(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    one, other = first.unbind(-1), second.unbind(-1)
    shared = _area(
        *map(torch.maximum, one[:2], other[:2], strict=True),
        *map(torch.minimum, one[2:], other[2:], strict=True),
    )
    return shared, (_area(*one) + _area(*other) - shared).clamp(min=1e-6)


def iou(first: Tensor, second: Tensor) -> Tensor:
    shared, union = _shared_and_union(first, second)
    return shared / union


def generalised_iou(first: Tensor, second: Tensor) -> Tensor:
    shared, union = _shared_and_union(first, second)
    one, other = first.unbind(-1), second.unbind(-1)
    hull = _area(
        *map(torch.minimum, one[:2], other[:2], strict=True),
        *map(torch.maximum, one[2:], other[2:], strict=True),
    )
    return shared / union - (hull - union) / hull.clamp(min=1e-6)
