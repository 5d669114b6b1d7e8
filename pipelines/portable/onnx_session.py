"""The ONNX Runtime back end, which the board runner can also use in TensorRT's place."""

import os
from types import ModuleType
from typing import Any, List

import numpy as np

from ..errors import InputError, RgbtError
from .network import Outputs, pair_by_pair

CUDA = "CUDAExecutionProvider"


def import_runtime() -> ModuleType:
    """ONNX Runtime with its usage statistics off. It reads the variable once, as it starts."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class OnnxSession:
    name = "onnxruntime"

    def __init__(self, graph: bytes, device: str = "auto", threads: int = 0) -> None:
        runtime = import_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Idle workers would spin on the cores that decoding and writing need.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        providers: List[Any] = ["CPUExecutionProvider"]
        if device != "cpu" and CUDA in runtime.get_available_providers():
            providers.insert(0, (CUDA, {"device_id": int(device.partition(":")[2] or 0), "use_tf32": 0}))
        try:
            self._session = runtime.InferenceSession(graph, options, providers=providers)
        except Exception as error:  # Its errors share no narrower base class.
            raise RgbtError(f"ONNX Runtime cannot run this model: {error}", "Upgrade onnxruntime.") from None
        self.device = "cuda" if CUDA in self._session.get_providers() else "cpu"
        if device.startswith("cuda") and self.device != "cuda":
            raise InputError(
                "ONNX Runtime found no CUDA device.", "Install onnxruntime-gpu, or use --device cpu."
            )
        dtypes = {"tensor(uint8)": np.uint8, "tensor(float)": np.float32}
        self._inputs = {each.name: dtypes[each.type] for each in self._session.get_inputs()}

    def __call__(self, rgb: np.ndarray, thermal: np.ndarray) -> Outputs:
        return pair_by_pair(
            lambda feed: self._session.run(["boxes", "scores"], feed), self._inputs, rgb, thermal
        )
