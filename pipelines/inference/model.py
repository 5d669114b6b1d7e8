"""A trained network with what surrounds it, loaded from a run or a bundle."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from pipelines import progress
from pipelines.data.records import Pair
from pipelines.errors import InputError, RgbtError
from pipelines.inference.backends import PYTORCH, Backend, check_backend, installed_backends, open_backend
from pipelines.inference.folders import check_checkpoint
from pipelines.parallel import cores, ordered_map
from pipelines.portable.boxes import Detections
from pipelines.portable.bundle import Bundle, is_bundle, read_bundle
from pipelines.portable.card import ModelCard
from pipelines.portable.parity import probe_fault
from pipelines.portable.rig import Rig
from pipelines.runs import Run

Frame = np.ndarray | None
MAX_STREAMS = 4
GPU_BATCH = 8


@dataclass
class Model:
    """A pair goes through `prepare`, then `infer`. `streams` threads may infer `batch` pairs each at once."""

    card: ModelCard
    backend: Backend
    rigs: dict[str, Rig]
    run_name: str
    folder: Path
    precision: str = "fp32"
    batch: int = 1
    streams: int = 1

    def prepare(self, rig: Rig, rgb: Frame, thermal: Frame, shift: int = 0) -> Any:
        return self.card.prepare(rig, rgb, thermal, shift)

    def infer(self, prepared: Sequence[Any]) -> list[Detections]:
        """Detections in each pair's aligned frame."""
        rgb, thermal, sizes = zip(*prepared, strict=True)
        boxes, scores = self.backend(np.stack(rgb), np.stack(thermal))
        return [self.card.detections(*each) for each in zip(boxes, scores, sizes, strict=True)]

    def infer_stream(self, prepared: Iterable[Any]) -> Iterator[Detections]:
        """`infer` in order, on other threads, so that the caller can read and write meanwhile."""
        source = iter(prepared)
        batches = iter(lambda: list(islice(source, self.batch)), [])
        for found in ordered_map(self.infer, batches, self.streams):
            yield from found


def load_model(
    path: str | Path | Sequence[str | Path],
    backend: str | None = None,
    device: str = "auto",
    checkpoint: str = "best",
    throughput: bool = False,
) -> Model:
    """Load a run's folder or a bundle. Several paths give the late fusion of their boxes.

    `throughput` shares the cores among several pairs at once: more pairs a second, but each takes longer.
    """
    if not isinstance(path, str | Path):
        from pipelines.inference.late_fusion import fuse_models

        return fuse_models([load_model(each, backend, device, checkpoint, throughput) for each in path])
    check_backend(backend, device)
    folder = Path(path).expanduser()
    check_checkpoint(folder, checkpoint)
    streams = min(cores(), MAX_STREAMS) if throughput else 1
    if is_bundle(folder):
        bundle = read_bundle(folder)
        opened = _bundle_backend(bundle, backend, device, streams)
        name = bundle.origin["run"]
        return Model(bundle.card, opened, {"default": bundle.rig}, name, folder, bundle.precision, 1, streams)
    if not (folder / "model.json").is_file():
        raise InputError(
            f"{folder}: neither a run nor a bundle.",
            "Give a folder under the workspace's runs/, or one that `rgbt export` wrote.",
        )
    return _load_run(folder.resolve(), backend or PYTORCH, device, checkpoint, streams)


def _load_run(folder: Path, backend: str, device: str, checkpoint: str, streams: int) -> Model:
    from pipelines.models.checkpoint import load_detector

    run = Run(folder)
    _ = run.manifest
    detector = load_detector(run, checkpoint)
    if backend == PYTORCH:
        from pipelines.inference.backends.pytorch import TorchBackend

        opened = TorchBackend(detector, device)
        on_gpu = str(getattr(opened, "device", "cpu")).startswith("cuda")
        return Model(run.card, opened, run.rigs, run.name, folder, batch=GPU_BATCH if on_gpu else 1)
    from pipelines.models.export import onnx_graph

    compiled = open_backend(backend, onnx_graph(detector, run.card.input_wh), device, streams=streams)
    return Model(run.card, compiled, run.rigs, run.name, folder, streams=streams)


def _bundle_backend(bundle: Bundle, asked: str | None, device: str, streams: int) -> Backend:
    """The back end that was asked for, or else the fastest that gives the outputs recorded at export."""
    if asked == PYTORCH:
        raise InputError(
            f"{bundle.folder}: a bundle holds no PyTorch weights.", "Use its run, or omit --backend."
        )
    graph, faults = bundle.graph(), []
    for name in [asked] if asked else installed_backends(device):
        try:
            if name in bundle.rejected_backends:
                raise RgbtError(f"{name} failed this bundle's check at export.")
            backend = open_backend(name, graph, device, bundle.precision, streams)
            if fault := probe_fault(backend, bundle.card.input_wh, bundle.probe, bundle.precision == "fp32"):
                raise RgbtError(f"{name} fails the parity check here: {fault}.")
        except InputError:
            raise
        except RgbtError as error:
            faults.append(error.cause)
            continue
        for fault in faults:
            progress.warn(f"{fault} Using {name}.")
        return backend
    raise RgbtError(
        f"{bundle.folder}: {' '.join(faults) or 'no back end is installed for this device.'}",
        "Install or choose another back end: pip install openvino onnxruntime",
    )


def detect_pairs(
    model: Model, pairs: Sequence[Pair], rigs: Mapping[str, Rig], drop: str | None = None, shift: int = 0
) -> Iterator[Detections]:
    """Each pair's detections in its aligned frame. `drop` blacks out a camera, even one that is needed."""
    from pipelines.data.images import read_pairs

    def prepare(item: tuple[Pair, tuple[np.ndarray, np.ndarray]]) -> Any:
        pair, (rgb, thermal) = item
        frames = None if drop == "rgb" else rgb, None if drop == "thermal" else thermal
        return model.prepare(rigs[pair.rig], *frames, shift)

    return model.infer_stream(ordered_map(prepare, zip(pairs, read_pairs(pairs), strict=True)))
