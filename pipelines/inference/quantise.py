"""Post-training INT8, written as standard QuantizeLinear and DequantizeLinear nodes."""

import contextlib
import logging
import sys
import warnings
from collections.abc import Sequence
from importlib.util import find_spec

import onnx

from pipelines import progress
from pipelines.errors import InputError
from pipelines.inference.backends.telemetry import import_silently
from pipelines.portable.card import Prepared
from pipelines.portable.onnx_session import import_runtime

CALIBRATION_PAIRS = 128
NARROW = 16
_BETWEEN_CONVOLUTIONS = {"Add", "Relu", "MaxPool", "AveragePool", "Concat", "Resize"}


def require_quantiser() -> None:
    if not find_spec("nncf"):
        raise InputError("INT8 export needs NNCF, which is not installed.", "pip install 'rgbt-fusion[int8]'")


def sensitive_nodes(model: onnx.ModelProto) -> list[str]:
    """The nodes that stay in float: all but the wide convolutions and the trunk's links between them.

    That leaves out the gate, the fusion stem, the first and the depthwise convolutions, the norms, the
    attention over layers, the last convolutions and box decoding. They hold little of the arithmetic.
    """
    graph = onnx.shape_inference.infer_shapes(model).graph
    weights = {each.name: each.dims for each in graph.initializer}
    shapes = {each.name: [d.dim_value for d in each.type.tensor_type.shape.dim] for each in graph.value_info}
    feeds_convolution: set[str] = set()
    sensitive = []
    for node in reversed(graph.node):
        inner = not feeds_convolution.isdisjoint(node.output)
        if inner or node.op_type == "Conv":
            feeds_convolution.update(node.input)
        if node.op_type in ("Conv", "MatMul"):
            wide = min(weights.get(node.input[1], [0])[:2]) >= NARROW
            quantised = inner and wide and shapes.get(node.output[0], [])[2:] != [1, 1]
        else:
            in_trunk = "/backbone/" in node.name or "/neck/" in node.name
            quantised = in_trunk and node.op_type in _BETWEEN_CONVOLUTIONS
        if not quantised:
            sensitive.append(node.name)
    return sensitive


def quantise(graph: bytes, calibration: Sequence[Prepared]) -> bytes:
    import_runtime()
    nncf = import_silently("nncf")
    nncf.set_log_level(logging.ERROR)
    model = onnx.load_from_string(graph)
    feeds = [
        {each.name: getattr(pair, each.name)[None] for each in model.graph.input} for pair in calibration
    ]
    progress.say(f"Calibrating INT8 on {len(feeds)} training pairs")
    # NNCF draws its progress on standard output, and looks for a CUDA compiler that it does not need here.
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    with warnings.catch_warnings(), contextlib.redirect_stdout(sys.stderr):
        warnings.simplefilter("ignore", FutureWarning)
        quantised = nncf.quantize(
            model,
            nncf.Dataset(feeds),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(feeds),
            ignored_scope=nncf.IgnoredScope(names=sensitive_nodes(model), validate=False),
        )
    return bytes(quantised.SerializeToString())
