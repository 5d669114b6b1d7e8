import copy

import pytest
import torch
from torch import nn

from pipelines.models.cpu_kernels import CpuKernels

LAYERS = {
    "depthwise 7": lambda: nn.Conv2d(6, 6, 7, padding=3, groups=6),
    "depthwise 5, no bias": lambda: nn.Conv2d(6, 6, 5, padding=2, groups=6, bias=False),
    "strided": lambda: nn.Conv2d(6, 6, 5, stride=2, padding=2, groups=6),
    "dilated": lambda: nn.Conv2d(6, 6, 5, padding=2, dilation=2, groups=6),
    "widening": lambda: nn.Conv2d(6, 12, 5, padding=2, groups=6),
    "even": lambda: nn.Conv2d(6, 6, 4, padding=2, groups=6),
    "oblong": lambda: nn.Conv2d(6, 6, (5, 1), padding=2, groups=6),
    "dense": lambda: nn.Conv2d(6, 6, 7, padding=3),
    "batch norm": lambda: nn.BatchNorm2d(6),
    "group norm": lambda: nn.GroupNorm(3, 6),
    "layer norm": lambda: nn.LayerNorm(13),
    "gelu": nn.GELU,
}


def outcome(layer, image, half):
    image = image.clone().requires_grad_()
    with torch.autocast("cpu", enabled=half):
        result = layer(image.bfloat16() if half else image)
    result.backward(torch.randn(result.shape, generator=torch.Generator().manual_seed(1)).to(result.dtype))
    return [result, image.grad, *(each.grad for each in layer.parameters()), *layer.buffers()]


@pytest.mark.parametrize("half", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_results_gradients_and_statistics_equal_pytorchs(name, half):
    torch.manual_seed(0)
    layer, image = LAYERS[name](), torch.randn(3, 6, 9, 13).contiguous(memory_format=torch.channels_last)
    expected = outcome(copy.deepcopy(layer), image, half)
    with CpuKernels():
        found = outcome(layer, image, half)
    for ours, theirs in zip(found, expected, strict=True):
        allowed = (0.03 if half else 1e-5) * float(theirs.detach().abs().max())
        torch.testing.assert_close(ours, theirs, rtol=0, atol=allowed)
