"""The TensorRT back end, for 8.x and 10.x. JetPack has no PyCUDA, so CUDA is called directly."""

import ctypes
import ctypes.util
import sys
from pathlib import Path
from typing import Any, Dict, List, Set, Tuple

import numpy as np

from ..errors import RgbtError
from .bundle import Bundle
from .network import CAMERAS, Outputs, pair_by_pair

WORKSPACE_BYTES = 1 << 30
_TO_DEVICE, _TO_HOST = 1, 2


class _Cuda:
    def __init__(self) -> None:
        self._library = ctypes.CDLL(
            ctypes.util.find_library("cudart") or "/usr/local/cuda/lib64/libcudart.so"
        )

    def call(self, function: str, *arguments: Any) -> None:
        status = getattr(self._library, function)(*arguments)
        if status:
            raise RgbtError(f"{function} failed with CUDA error {status}.", "Check the board's free memory.")

    def allocate(self, size: int) -> ctypes.c_void_p:
        address = ctypes.c_void_p()
        self.call("cudaMalloc", ctypes.byref(address), ctypes.c_size_t(size))
        return address

    def copy(self, host: np.ndarray, device: ctypes.c_void_p, direction: int) -> None:
        address = ctypes.c_void_p(host.ctypes.data)
        ends = (device, address) if direction == _TO_DEVICE else (address, device)
        self.call("cudaMemcpy", ends[0], ends[1], ctypes.c_size_t(host.nbytes), direction)


def _keep_decoding_in_fp32(trt: Any, network: Any) -> None:
    """Pin what follows the last convolutions: in fp16 a coordinate past 512 moves in half pixels."""
    feeds_convolution: Set[str] = set()
    for layer in (network.get_layer(index) for index in reversed(range(network.num_layers))):
        inputs = [layer.get_input(index) for index in range(layer.num_inputs)]
        inputs = [tensor for tensor in inputs if tensor is not None]
        outputs = [layer.get_output(index) for index in range(layer.num_outputs)]
        if layer.type == trt.LayerType.CONVOLUTION or any(each.name in feeds_convolution for each in outputs):
            feeds_convolution.update(each.name for each in inputs)
        elif all(each.dtype == trt.float32 for each in inputs[:1] + outputs):
            layer.precision = trt.float32
            for index in range(layer.num_outputs):
                layer.set_output_type(index, trt.float32)


def _build(trt: Any, logger: Any, graph: bytes, half: bool) -> bytes:
    builder = trt.Builder(logger)
    explicit_batch = getattr(trt.NetworkDefinitionCreationFlag, "EXPLICIT_BATCH", None)
    network = builder.create_network(0 if explicit_batch is None else 1 << int(explicit_batch))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(graph):
        faults = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise RgbtError(
            f"TensorRT {trt.__version__} cannot read the model: {faults}",
            "Export with --target tx2, which uses the oldest operators.",
        )
    config = builder.create_builder_config()
    if hasattr(config, "set_memory_pool_limit"):
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    else:
        config.max_workspace_size = WORKSPACE_BYTES
    if half:
        flags = trt.BuilderFlag
        config.set_flag(flags.FP16)
        recent = hasattr(flags, "PREFER_PRECISION_CONSTRAINTS")
        config.set_flag(flags.PREFER_PRECISION_CONSTRAINTS if recent else flags.STRICT_TYPES)
        _keep_decoding_in_fp32(trt, network)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise RgbtError("TensorRT could not build an engine.", "Its own messages above say why.")
    return bytes(plan)


def _store(path: Path, plan: bytes) -> None:
    partial = path.with_name(f".partial-{path.name}")
    try:
        partial.write_bytes(plan)
        partial.replace(path)
    except OSError as error:
        print(f"Warning: the engine will be built again next time ({error}).", file=sys.stderr)


class TensorRtEngine:
    """Builds the engine on first use and keeps it in the bundle's folder."""

    name = "tensorrt"

    def __init__(self, bundle: Bundle, half: bool = True) -> None:
        self._device: Dict[str, ctypes.c_void_p] = {}
        import tensorrt as trt

        self._logger = trt.Logger(trt.Logger.WARNING)
        # Instance normalisation, which carries the head's group norms, is a plug-in before TensorRT 8.6.
        trt.init_libnvinfer_plugins(self._logger, "")
        self._runtime = trt.Runtime(self._logger)
        graph = bundle.graph()
        path = bundle.folder / f"{bundle.graph_checksum}-{trt.__version__}-fp{16 if half else 32}.engine"
        self._engine = self._runtime.deserialize_cuda_engine(path.read_bytes()) if path.is_file() else None
        if self._engine is None:
            print("Building the TensorRT engine. This takes minutes, once.", file=sys.stderr)
            plan = _build(trt, self._logger, graph, half)
            _store(path, plan)
            self._engine = self._runtime.deserialize_cuda_engine(plan)
        self._context = self._engine.create_execution_context()
        self._shapes = dict(self._bindings())
        self._cuda = _Cuda()
        for name, shape in self._shapes.items():
            self._device[name] = self._cuda.allocate(4 * int(np.prod(shape)))

    def _bindings(self) -> List[Tuple[str, Tuple[int, ...]]]:
        engine: Any = self._engine
        if hasattr(engine, "num_io_tensors"):
            names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
            return [(name, tuple(engine.get_tensor_shape(name))) for name in names]
        indices = range(engine.num_bindings)
        return [(engine.get_binding_name(index), tuple(engine.get_binding_shape(index))) for index in indices]

    def __call__(self, rgb: np.ndarray, thermal: np.ndarray) -> Outputs:
        inputs = {name: np.float32 for name in CAMERAS if name in self._shapes}
        return pair_by_pair(self._run, inputs, rgb, thermal)

    def _run(self, feed: Dict[str, np.ndarray]) -> Outputs:
        for name, frame in feed.items():
            self._cuda.copy(frame, self._device[name], _TO_DEVICE)
        if not self._context.execute_v2([self._device[name].value for name in self._shapes]):
            raise RgbtError("TensorRT failed to run the engine.", "Its own messages above say why.")
        found = {name: np.empty(self._shapes[name], np.float32) for name in ("boxes", "scores")}
        for name, output in found.items():
            self._cuda.copy(output, self._device[name], _TO_HOST)
        return found["boxes"], found["scores"]

    def __del__(self) -> None:
        for address in self._device.values():
            self._cuda.call("cudaFree", address)
