"""The ways to run a network, behind one interface."""

from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import numpy as np

from pipelines.device_names import check_device_name
from pipelines.errors import InputError
from pipelines.parallel import cores

PYTORCH = "pytorch"
ONNX_BACKENDS = ("openvino", "onnxruntime")
"""Those that run a bundle, fastest on a CPU first. Each is named after its package."""


class Backend(Protocol):
    name: str

    def __call__(self, rgb: np.ndarray, thermal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """uint8 (N, H, W, 3) and (N, H, W, 1) to float32 boxes (N, P, 4) and scores (N, P, C).

        Boxes are xyxy in the network's pixels. The device has finished when this returns.
        """
        ...


def installed_backends(device: str = "auto") -> list[str]:
    """The ONNX back ends that this machine has for `device`, fastest first. Imports none of them."""
    names = [name for name in ONNX_BACKENDS if find_spec(name)]
    if device.startswith("cuda"):
        return [name for name in names if name == "onnxruntime"]
    return names[::-1] if device == "auto" and _has_gpu_runtime() else names


def _has_gpu_runtime() -> bool:
    found = find_spec("onnxruntime")
    return bool(found and found.origin and any(Path(found.origin).parent.glob("capi/*providers_cuda*")))


def check_backend(name: str | None, device: str) -> None:
    if name not in (None, PYTORCH, *ONNX_BACKENDS):
        raise InputError(
            f"There is no back end '{name}'.", f"Choose {PYTORCH}, {' or '.join(ONNX_BACKENDS)}."
        )
    check_device_name(device)
    if name == "openvino" and device.startswith("cuda"):
        raise InputError("OpenVINO does not run on CUDA.", "Use --backend onnxruntime, or --device cpu.")
    if name in ONNX_BACKENDS and not find_spec(name):
        raise InputError(f"The {name} back end is not installed.", f"pip install {name}")


def open_backend(
    name: str, graph: bytes, device: str = "auto", precision: str = "fp32", streams: int = 1
) -> Backend:
    """Compile a serialised ONNX graph. `streams` threads may call the result at once, and share the cores."""
    check_backend(name, device)
    if name == "openvino":
        from pipelines.inference.backends.openvino import OpenVinoBackend

        return OpenVinoBackend(graph, precision, streams)
    from pipelines.portable.onnx_session import OnnxSession

    return OnnxSession(graph, device, max(1, cores() // streams))
