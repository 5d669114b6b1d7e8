"""What an exported graph is checked against: the PyTorch model itself, and its float16 shadow."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

from pipelines.portable.network import Outputs


@torch.no_grad()
def run_eager(detector: nn.Module, rgb: np.ndarray, thermal: np.ndarray) -> Outputs:
    """Run a detector as it was trained, with nothing folded, on channels-last frames."""
    boxes, scores = detector(*(torch.tensor(frames).float().permute(0, 3, 1, 2) for frames in (rgb, thermal)))
    return boxes.numpy(), scores.numpy()


class RoundedToHalf(TorchDispatchMode):
    """Stores every result as float16 does, with its overflow and underflow, at float32's speed on a CPU."""

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = operator(*args, **(kwargs or {}))
        for each in () if operator.is_view else result if isinstance(result, tuple) else (result,):
            if isinstance(each, Tensor) and each.dtype == torch.float32:
                each.copy_(each.half())
        return result
