"""Faster routes to the same results, for the layers that PyTorch runs slowly on a GPU."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

NARROW = 16
"""cuDNN makes poor use of tensor cores with fewer channels than this."""
RUN = 8
"""This many neighbouring pixels of a narrow image are read as the channels of one."""


def _in_runs_of(image: Tensor, width: int) -> Tensor:
    """The same channels-last memory, seen as `width` columns."""
    count, _, height, _ = image.shape
    return image.permute(0, 2, 3, 1).reshape(count, height, width, -1).permute(0, 3, 1, 2)


def _conv2d(image: Tensor, weight: Tensor, *rest: Any, **options: Any) -> Tensor:
    outputs, inputs, side, across = weight.shape
    same_size = across == side and side % 2 and rest[1:] == ((1, 1), (side // 2, side // 2), (1, 1), 1)
    if not same_size or max(outputs, inputs) >= NARROW or image.shape[3] % RUN:
        return torch.conv2d(image, weight, *rest, **options)
    # Each pixel of a run has the kernel at its own place in a strip of `side` runs.
    margin, bias = (RUN - 1) * (1 + side // 2), rest[0]
    strips = functional.pad(weight, (margin, margin)).unfold(3, side * RUN, 1).flip(3)
    wide = strips.unflatten(4, (side, RUN)).permute(3, 0, 2, 4, 5, 1).reshape(RUN * outputs, side, side, -1)
    result = torch.conv2d(
        _in_runs_of(image, image.shape[3] // RUN),
        wide.permute(0, 3, 1, 2),
        None if bias is None else bias.repeat(RUN),
        padding=side // 2,
    )
    return _in_runs_of(result, image.shape[3])


def _like(image: Tensor, *tensors: Tensor | None) -> list[Tensor | None]:
    return [None if each is None else each.to(image.dtype) for each in tensors]


def _group_norm(
    image: Tensor, groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """PyTorch's own leaves 16 bits for 32 under autocast, and channels-last for planes."""
    with torch.autocast(image.device.type, enabled=False):
        normed = functional.group_norm(image, groups, *_like(image, weight, bias), eps)
    return normed.contiguous(memory_format=torch.channels_last)


def _layer_norm(
    image: Tensor, shape: Any, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """It sums in 32 bits whatever it reads, so autocast's copies only cost time."""
    with torch.autocast(image.device.type, enabled=False):
        return functional.layer_norm(image, shape, *_like(image, weight, bias), eps)


_FASTER: dict[object, Callable[..., Tensor]] = {
    functional.conv2d: _conv2d,
    functional.group_norm: _group_norm,
    functional.layer_norm: _layer_norm,
}


class CudaKernels(TorchFunctionMode):
    """Within this context, layers take those routes. The model itself is not changed."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _FASTER.get(func, func)(*args, **kwargs or {})
