"""What is installed and usable. Each part is tried, and a broken one is reported, never raised."""

import shutil
from collections.abc import Callable
from importlib import import_module, metadata
from typing import Any, NamedTuple

from pipelines.inference.backends.telemetry import import_silently
from pipelines.inference.hardware import describe


class Part(NamedTuple):
    name: str
    needed_for: str
    remedy: str
    attempt: Callable[[], str]


def _imports(module: str, package: str, load: Callable[[str], Any] = import_module) -> Callable[[], str]:
    return lambda: load(module) and metadata.version(package)


def _detector() -> str:
    import torch

    from pipelines.models.detector import Detector
    from pipelines.spec.model import ModelSpec

    detector = Detector(ModelSpec(backbone="resnet_mini", channels=32, head_convs=2, levels=3), 1).eval()
    detector(torch.zeros(1, 3, 64, 64), torch.zeros(1, 1, 64, 64))
    return ", ".join(f"{name} {metadata.version(name)}" for name in ("torch", "mmdet", "mmengine", "timm"))


def _cuda() -> str:
    import torch

    if not torch.cuda.is_available():
        raise RuntimeError("PyTorch sees no GPU")
    torch.ones(1, device="cuda").sum().item()
    return ", ".join(map(torch.cuda.get_device_name, range(torch.cuda.device_count())))


def _onnx_runtime() -> str:
    from pipelines.portable.onnx_session import import_runtime

    runtime = import_runtime()
    return f"{runtime.__version__} ({', '.join(runtime.get_available_providers())})"


def _ssh() -> str:
    if not (path := shutil.which("ssh")):
        raise RuntimeError("not on the PATH")
    return path


_REINSTALL = "Install rgbt-fusion again with its constraints.txt."
PARTS = (
    Part(
        "OpenCV",
        "everything",
        "On Debian or Ubuntu: apt-get install libgl1 libglib2.0-0",
        _imports("cv2", "opencv-python"),
    ),
    Part("PyAV", "video", "pip install av", _imports("av", "av")),
    Part("PyTorch and MMDetection", "train, export", _REINSTALL, _detector),
    Part("CUDA", "training on a GPU", "On a CPU, use --preset small.", _cuda),
    Part("ONNX Runtime", "bundles", "pip install onnxruntime", _onnx_runtime),
    Part(
        "OpenVINO",
        "faster bundles on a CPU",
        "pip install openvino",
        _imports("openvino", "openvino", import_silently),
    ),
    Part("NNCF", "export --precision int8", "pip install nncf", _imports("nncf", "nncf", import_silently)),
    Part(
        "TensorBoard", "train.tensorboard", "pip install tensorboard", _imports("tensorboard", "tensorboard")
    ),
    Part("ssh", "bench on a remote Jetson", "Install OpenSSH's client.", _ssh),
)


def doctor() -> dict[str, Any]:
    parts = {}
    for part in PARTS:
        try:
            found = {"usable": True, "detail": part.attempt(), "remedy": None}
        except Exception as error:  # A broken installation can raise anything.
            found = {"usable": False, "detail": str(error), "remedy": part.remedy}
        parts[part.name] = {"needed_for": part.needed_for, **found}
    return {"hardware": describe(), "parts": parts}
