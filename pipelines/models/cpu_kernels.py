"""Faster routes to the same results, for the layers that PyTorch trains slowly on a CPU."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

VECTOR = 16
"""Channels-last kernels work on this many channels at once, and on fewer one by one."""


class _Depthwise(torch.autograd.Function):
    """oneDNN has no kernel for a large depthwise weight's gradient. It is itself a depthwise convolution."""

    @staticmethod
    def forward(context: Any, image: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(image, weight)
        return torch.conv2d(image, weight, bias, padding=weight.shape[2] // 2, groups=len(weight))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        image, weight = context.saved_tensors
        (count, channels, height, width), side = image.shape, weight.shape[2]
        planes = image.permute(2, 3, 0, 1).reshape(1, height, width, -1).permute(0, 3, 1, 2)
        kernels = gradient.reshape(-1, 1, height, width)
        each = torch.conv2d(planes, kernels, padding=side // 2, groups=count * channels)
        return (
            torch.conv2d(gradient, weight.flip(2, 3), padding=side // 2, groups=channels),
            each.reshape(count, channels, 1, side, side).sum(0),
            gradient.sum((0, 2, 3)) if context.needs_input_grad[2] else None,
        )


class _ToChannelsLast(torch.autograd.Function):
    """Unlike `contiguous`, it takes the gradient back to planes too."""

    @staticmethod
    def forward(context: Any, image: Tensor) -> Tensor:
        return image.contiguous(memory_format=torch.channels_last)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return gradient.contiguous()


def _conv2d(image: Tensor, weight: Tensor, *rest: Any, **options: Any) -> Tensor:
    side = weight.shape[2]
    same_size_depthwise = (1, 1), (side // 2, side // 2), (1, 1), len(weight)
    if side <= 3 or side % 2 == 0 or weight.shape[1:] != (1, side, side) or rest[1:] != same_size_depthwise:
        return torch.conv2d(image, weight, *rest, **options)
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else image.dtype
    return _Depthwise.apply(image.to(dtype), weight.to(dtype), None if rest[0] is None else rest[0].to(dtype))


def _batch_norm(image: Tensor, *rest: Any, **options: Any) -> Tensor:
    if image.ndim != 4 or image.shape[1] >= VECTOR:
        return functional.batch_norm(image, *rest, **options)
    return _ToChannelsLast.apply(functional.batch_norm(image.contiguous(), *rest, **options))


def _gelu(image: Tensor, **options: Any) -> Tensor:
    """oneDNN takes it only if it is contiguous."""
    if image.ndim != 4 or image.is_contiguous():
        return functional.gelu(image, **options)
    return functional.gelu(image.permute(0, 2, 3, 1), **options).permute(0, 3, 1, 2)


def _in_float(norm: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda image, *rest, **options: norm(image.float(), *rest, **options).to(image.dtype)


_FASTER: dict[object, Callable[..., Tensor]] = {
    functional.conv2d: _conv2d,
    functional.batch_norm: _batch_norm,
    functional.gelu: _gelu,
    functional.group_norm: _in_float(functional.group_norm),
    functional.layer_norm: _in_float(functional.layer_norm),
}


class CpuKernels(TorchFunctionMode):
    """Within this context, layers take those routes. The model itself is not changed."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _FASTER.get(func, func)(*args, **kwargs or {})
