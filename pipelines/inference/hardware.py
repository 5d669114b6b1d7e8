"""What a figure was measured on."""

import platform
import re
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

from pipelines import __version__
from pipelines.files import MIB
from pipelines.parallel import cores

_PACKAGES = ("torch", "mmdet", "timm", "onnxruntime", "onnxruntime-gpu", "openvino", "opencv-python", "numpy")


def _linux_field(file: str, name: str) -> str | None:
    path = Path("/proc", file)
    found = re.search(rf"^{name}\s*:\s*(.+)$", path.read_text(), re.MULTILINE) if path.is_file() else None
    return found[1] if found else None


def describe(device: str = "cpu") -> dict[str, Any]:
    """The machine and its libraries. `name` is one line; torch is imported only for a CUDA `device`."""
    cpu = _linux_field("cpuinfo", "model name") or platform.processor() or platform.machine()
    versions = {"rgbt": __version__, "python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    found = {
        "name": f"{cpu}, {cores()} core{'s' * (cores() > 1)}",
        "cpu": cpu,
        "cores": cores(),
        "memory_mib": psutil.virtual_memory().total // MIB,
        "system": platform.platform(),
        "versions": versions,
    }
    if device.startswith("cuda"):
        import torch

        gpu = torch.cuda.get_device_name(device)
        versions |= {"cuda": torch.version.cuda, "cudnn": str(torch.backends.cudnn.version())}
        found |= {"name": f"{gpu} with {found['name']}", "gpu": gpu}
    return found


def gpu_count() -> int:
    import torch

    return int(torch.cuda.device_count())


def peak_memory() -> dict[str, float | None]:
    """This process's highest resident memory and, where PyTorch used a GPU, what it reserved there."""
    # Linux's getrusage would include the parent's memory from before exec.
    if peak := _linux_field("self/status", "VmHWM"):
        resident = int(peak.split()[0]) * 1024
    elif sys.platform == "win32":
        resident = psutil.Process().memory_info().peak_wset
    else:
        import resource

        resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gpu = None
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        gpu = max(torch.cuda.max_memory_reserved(index) for index in range(torch.cuda.device_count())) / MIB
    return {"peak_mib": resident / MIB, "peak_gpu_mib": gpu}
