"""The OpenVINO back end, for CPUs."""

from queue import SimpleQueue
from typing import Any

import numpy as np

from pipelines.errors import RgbtError
from pipelines.inference.backends.telemetry import import_silently
from pipelines.parallel import cores
from pipelines.portable.network import Outputs, pair_by_pair

ov = import_silently("openvino")


def has_bf16() -> bool:
    return "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class OpenVinoBackend:
    name = "openvino"

    def __init__(self, graph: bytes, precision: str = "fp32", streams: int = 1) -> None:
        # Left to itself OpenVINO drops to 16 bits wherever the processor has them, which moves the AP.
        # When asked for, bf16 stops at the last convolutions, so boxes are still decoded in fp32.
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" and has_bf16() else "f32",
            "NUM_STREAMS": streams,
            "INFERENCE_NUM_THREADS": cores(),
            # A pinned thread cannot step aside for the threads that decode and write.
            "ENABLE_CPU_PINNING": False,
        }
        core = ov.Core()
        try:
            self._compiled = core.compile_model(core.read_model(graph), "CPU", settings)
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[-1]
            raise RgbtError(
                f"OpenVINO cannot run this model: {cause}", "Try --backend onnxruntime."
            ) from None
        self._inputs = {each.any_name: each.element_type.to_dtype() for each in self._compiled.inputs}
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(streams):
            self._idle.put(self._compiled.create_infer_request())

    def __call__(self, rgb: np.ndarray, thermal: np.ndarray) -> Outputs:
        return pair_by_pair(self._run, self._inputs, rgb, thermal)

    def _run(self, feed: dict[str, np.ndarray]) -> Outputs:
        request = self._idle.get()
        try:
            found = request.infer(feed)
        finally:
            self._idle.put(request)
        return found["boxes"], found["scores"]
