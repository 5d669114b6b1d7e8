"""Choosing a device and its 16-bit type, and replaying work on it as a CUDA graph."""

import gc
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch import Tensor

from pipelines.device_names import check_device_name
from pipelines.errors import InputError

EAGER_CALLS = 3


def pick_device(name: str) -> torch.device:
    check_device_name(name)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    index = name.partition(":")[2]
    if name == "cpu":
        return torch.device("cpu")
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


def inference_dtype(device: torch.device) -> torch.dtype:
    return torch.float16 if device.type == "cuda" else torch.float32


def synchronise(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.calls: Counter[Hashable] = Counter()


class Graphed:
    """Calls `work(*tensors, **options)` on a device; on CUDA, as one graph for each shape and option.

    A thread captures only after eager calls of its own: cuDNN and cuBLAS set up their handles and choose
    their kernels thread by thread, and can do neither within a capture. The tensors that a replay returns
    are overwritten by the next call.
    """

    def __init__(self, work: Callable[..., Any], device: torch.device, capture: bool = True) -> None:
        self.work, self.device = work, device
        self.capture = capture and device.type == "cuda"
        self.eager = _PerThread()
        self.graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, list[Tensor], Any]] = {}
        if self.capture:
            self.stream, self.pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()

    def __call__(self, tensors: Sequence[Tensor], **options: Hashable) -> Any:
        tensors = [tensor.to(self.device, non_blocking=True) for tensor in tensors]
        if not self.capture:
            return self.work(*tensors, **options)
        key = (*(tensor.shape for tensor in tensors), *options.items())
        with torch.cuda.device(self.device):
            if key not in self.graphs:
                if self.eager.calls[key] < EAGER_CALLS:
                    self.eager.calls[key] += 1
                    return self._warm_up(tensors, options)
                # A dead graph that the collector freed within the capture would abort it.
                gc.collect()
                graph, inputs = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in tensors]
                # Loader threads pin memory meanwhile, which the default mode would take for an error.
                with torch.cuda.graph(graph, self.pool, self.stream, capture_error_mode="thread_local"):
                    self.graphs[key] = graph, inputs, self.work(*inputs, **options)
            graph, inputs, result = self.graphs[key]
            for held, tensor in zip(inputs, tensors, strict=True):
                held.copy_(tensor)
            graph.replay()
            return result

    def _warm_up(self, tensors: Sequence[Tensor], options: dict[str, Hashable]) -> Any:
        # An eager call cannot borrow the graphs' memory. Where it may not fit beside them, they give way.
        if self.graphs and torch.cuda.mem_get_info()[0] < torch.cuda.memory_reserved():
            torch.cuda.synchronize()
            self.graphs.clear()
            self.pool = torch.cuda.graph_pool_handle()
            torch.cuda.empty_cache()
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            result = self.work(*tensors, **options)
        torch.cuda.synchronize()
        return result
