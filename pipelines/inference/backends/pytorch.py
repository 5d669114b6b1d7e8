"""Running a detector in PyTorch: norms folded, channels last, and on CUDA float16 replayed as a graph."""

import threading

import numpy as np
import torch
from torch import Tensor

from pipelines import progress
from pipelines.models.detector import Detector
from pipelines.models.devices import Graphed, inference_dtype, pick_device, synchronise
from pipelines.models.folding import for_inference


def as_planes(images: np.ndarray) -> Tensor:
    """(N, H, W, C) as (N, C, H, W), channels last, without copying."""
    return torch.from_numpy(np.require(images, requirements=["C", "W"])).permute(0, 3, 1, 2)


class TorchBackend:
    name = "pytorch"

    def __init__(
        self, detector: Detector, device: str = "auto", compile: bool = False, capture: bool = True
    ) -> None:
        self.device, self._compile, self._capture = pick_device(device), compile, capture
        self.detector = for_inference(detector)
        # A graph has one set of inputs and outputs, so threads take turns.
        self._turn = threading.Lock()
        self._run_in(inference_dtype(self.device))

    def _run_in(self, dtype: torch.dtype) -> None:
        self.detector.to(self.device, dtype, memory_format=torch.channels_last)
        network = torch.compile(self.detector, dynamic=False) if self._compile else self.detector
        self._network = Graphed(network, self.device, self._capture)
        self._fuse = Graphed(self.detector.fuse, self.device, self._capture)

    @torch.no_grad()
    def __call__(self, rgb: np.ndarray, thermal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with self._turn:
            boxes, scores = self._outputs(rgb, thermal)
            # Weights trained in bfloat16 may pass float16's range, and would then seem to find nothing.
            if self.detector.gain.dtype == torch.float16 and not np.isfinite(scores).all():
                progress.warn("This model overflows float16, so it runs in float32, which is slower.")
                self._run_in(torch.float32)
                boxes, scores = self._outputs(rgb, thermal)
        return boxes, scores

    def _outputs(self, rgb: np.ndarray, thermal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        boxes, scores = self._network([as_planes(rgb), as_planes(thermal)])
        return boxes.contiguous().cpu().numpy(), scores.contiguous().cpu().numpy()

    @torch.no_grad()
    def fuse_only(self, rgb: np.ndarray, thermal: np.ndarray) -> None:
        """Run the gate and the fusion operator alone, to time them."""
        self._fuse([as_planes(rgb), as_planes(thermal)])
        synchronise(self.device)

    @torch.no_grad()
    def explain(self, rgb: np.ndarray, thermal: np.ndarray) -> dict[str, np.ndarray]:
        """For one pair: the gates' maps as uint8 (H, W), and the fused image (H, W, 3) where there is one."""
        images = [as_planes(each.reshape(1, *each.shape[-3:])).to(self.device) for each in (rgb, thermal)]
        maps = self.detector.gate_maps(*images)
        pictures = {f"gate_{camera}": gate[0].mean(dim=0) for camera, gate in maps.items()}
        fused = self.detector.fuse(*images)[0].float()
        if len(fused) == 3:
            low, high = np.percentile(fused.cpu().numpy(), [1, 99])
            pictures["fused"] = ((fused - low) / max(high - low, 1e-6)).clamp(0, 1).permute(1, 2, 0)
        return {
            name: (each * 255).round().byte().contiguous().cpu().numpy() for name, each in pictures.items()
        }
