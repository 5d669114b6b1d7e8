"""A detector as an ONNX graph.

The graph takes one pair, `rgb` (1, H, W, 3) and `thermal` (1, H, W, 1) in 0..255, and gives `boxes` and
`scores`. Inputs are uint8, or float32 for a board. A camera that the model never reads has no input.
"""

import io
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from pipelines.errors import RgbtError
from pipelines.files import write_bytes
from pipelines.models.detector import Detector
from pipelines.models.export.rewrites import rewrite_for
from pipelines.models.export.targets import find_target
from pipelines.models.folding import for_inference
from pipelines.portable.onnx_session import import_runtime

OPSET = 17
IR_VERSION = 8
"""That of opsets 15 to 18. Old runtimes refuse a file that claims a newer one than it needs."""


class Exportable(nn.Module):
    """An inference copy of a detector that takes channels-last frames, rewritten for `target`."""

    def __init__(self, detector: Detector, target: str | None = None) -> None:
        super().__init__()
        self.detector = for_inference(detector).cpu().float()
        rewrite_for(find_target(target) if target else None, self.detector)
        self.eval()

    def forward(self, rgb: Tensor, thermal: Tensor) -> tuple[Tensor, Tensor]:
        return self.detector(rgb.float().permute(0, 3, 1, 2), thermal.float().permute(0, 3, 1, 2))


def onnx_graph(detector: Detector, input_wh: Sequence[int], target: str | None = None) -> bytes:
    board = find_target(target) if target else None
    dtype = torch.float32 if board else torch.uint8
    frames = tuple(torch.zeros(1, input_wh[1], input_wh[0], channels, dtype=dtype) for channels in (3, 1))
    traced = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        # The tracing exporter is the one that writes opset 13; it warns of itself and of static shapes.
        warnings.simplefilter("ignore")
        try:
            torch.onnx.export(
                Exportable(detector, target),
                frames,
                traced,
                input_names=["rgb", "thermal"],
                output_names=["boxes", "scores"],
                opset_version=board.opset if board else OPSET,
                dynamo=False,
            )
        except torch.onnx.OnnxExporterError as error:
            raise RgbtError(
                f"'{detector.spec.backbone}' cannot be exported: {str(error).splitlines()[0]}",
                "Train with a ResNet, ConvNeXt or MobileNet backbone.",
            ) from None
    model = _folded(traced.getvalue())
    if board and (missing := {node.op_type for node in model.graph.node} - board.operators):
        raise RgbtError(
            f"The model needs {', '.join(sorted(missing))}, not known to work in TensorRT {board.tensorrt}.",
            "Train with a ResNet, ConvNeXt or MobileNet backbone, or choose a newer target.",
        )
    return bytes(model.SerializeToString())


def export_onnx(detector: Detector, input_wh: Sequence[int], path: Path, target: str | None = None) -> None:
    write_bytes(path, onnx_graph(detector, input_wh, target))


def _folded(graph: bytes) -> onnx.ModelProto:
    """Work out all that is constant. ONNX Runtime's basic level keeps to the standard operators."""
    runtime = import_runtime()
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    with tempfile.TemporaryDirectory(prefix="rgbt-") as folder:
        options.optimized_model_filepath = str(Path(folder, "model.onnx"))
        runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        model = onnx.load(options.optimized_model_filepath)
    standard = [each for each in model.opset_import if not each.domain]
    del model.opset_import[:]
    model.opset_import.extend(standard)
    model.ir_version = min(model.ir_version, IR_VERSION)
    # Its order of weights changes from one process to the next.
    model.graph.initializer.sort(key=lambda each: each.name)
    del model.graph.value_info[:]
    return model
