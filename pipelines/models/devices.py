"""Choosing a device and its 16-bit type, and replaying work on it as a CUDA graph."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch import Tensor

from pipelines.errors import InputError

EAGER_CALLS = 3


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = name.partition(":")
    if name == "cpu":
        return torch.device("cpu")
    if kind != "cuda" or not (index or "0").isdigit():
        raise InputError(f"'{name}' is not a device.", "Use auto, cpu, cuda or cuda:N.")
    if int(index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"There is no {name}: PyTorch sees {torch.cuda.device_count()} CUDA devices.",
            "Use --device cpu, or see `rgbt doctor`.",
        )
    return torch.device("cuda", int(index) if index else torch.cuda.current_device())


def training_dtype(device: torch.device) -> torch.dtype:
    """16 bits wherever the hardware computes in them; emulated, they are slower than 32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def synchronise(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


class Graphed:
    """Calls `work(*tensors, **options)` on a device; on CUDA, as one graph for each shape and option.

    The first calls run eagerly, which lets cuDNN choose its kernels. The tensors that a replay returns are
    overwritten by the next call.
    """

    def __init__(self, work: Callable[..., Any], device: torch.device, capture: bool = True) -> None:
        self.work, self.device = work, device
        self.capture = capture and device.type == "cuda"
        self.calls: dict[Hashable, int] = {}
        self.graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, list[Tensor], Any]] = {}
        if self.capture:
            self.stream, self.pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()

    def __call__(self, tensors: Sequence[Tensor], **options: Hashable) -> Any:
        tensors = [tensor.to(self.device, non_blocking=True) for tensor in tensors]
        if not self.capture:
            return self.work(*tensors, **options)
        key = (*(tensor.shape for tensor in tensors), *options.items())
        self.calls[key] = self.calls.get(key, 0) + 1
        with torch.cuda.device(self.device):
            if self.calls[key] <= EAGER_CALLS:
                self.stream.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(self.stream):
                    result = self.work(*tensors, **options)
                torch.cuda.synchronize()
                return result
            if key not in self.graphs:
                graph, inputs = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in tensors]
                # Loader threads pin memory meanwhile, which the default mode would take for an error.
                with torch.cuda.graph(graph, self.pool, self.stream, capture_error_mode="thread_local"):
                    self.graphs[key] = graph, inputs, self.work(*inputs, **options)
            graph, inputs, result = self.graphs[key]
            for held, tensor in zip(inputs, tensors, strict=True):
                held.copy_(tensor)
            graph.replay()
            return result
