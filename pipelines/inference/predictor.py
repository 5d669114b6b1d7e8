"""Raw frames to boxes, from Python."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.errors import InputError
from pipelines.inference.model import Model, load_model
from pipelines.inference.rigs import choose_rig
from pipelines.portable.boxes import Detections
from pipelines.portable.frames import checked_pair, in_frame, output_frame
from pipelines.portable.rig import Rig


class Predictor:
    """`Predictor.load(path)(rgb, thermal)` gives `boxes` (xyxy), `scores`, and `labels` into `classes`."""

    def __init__(self, model: Model, rig: Rig) -> None:
        self.model, self.rig = model, rig

    @classmethod
    def load(
        cls,
        path: str | Path | Sequence[str | Path],
        backend: str | None = None,
        device: str = "auto",
        rig: str | None = None,
        rigs: str | Path | None = None,
        checkpoint: str = "best",
        throughput: bool = False,
    ) -> Predictor:
        """Load a run's folder or a bundle; several give the late fusion of their boxes.

        `rig` names one of several registrations, and `rigs` is a rigs.json to take it from in place of the
        model's own. `throughput` makes batches and streams faster, and a single pair slower.
        """
        model = load_model(path, backend, device, checkpoint, throughput)
        return cls(model, choose_rig(model.rigs, rig, rigs))

    @property
    def classes(self) -> list[str]:
        return self.model.card.classes

    def __call__(self, rgb: Any = None, thermal: Any = None, frame: str | None = None) -> Any:
        """`Detections` for one pair; a list of them for two lists or two stacks of frames.

        `rgb` is uint8 (h, w, 3) in RGB order and `thermal` is (h, w), both raw. `frame` is whose pixels the
        boxes are in: rgb (the default, where that camera is given), thermal or aligned.
        """
        given = (("rgb", rgb), ("thermal", thermal))
        counts = {_batch_size(frames, camera) for camera, frames in given if frames is not None}
        if counts <= {None}:
            found = self.model.infer([self._prepare((rgb, thermal))])[0]
            return in_frame(found, self.rig, output_frame(frame, rgb is not None))
        if len(counts) > 1:
            raise InputError("rgb and thermal hold different numbers of frames.", "Give one of each a pair.")
        absent = [None] * (counts.pop() or 0)
        batches = (absent if each is None else each for each in (rgb, thermal))
        return list(self.stream(zip(*batches, strict=True), frame))

    def stream(self, pairs: Iterable[tuple[Any, Any]], frame: str | None = None) -> Iterator[Detections]:
        """Detections for (rgb, thermal) pairs, in order and in constant memory. It reads a few ahead."""
        frames: deque[str] = deque()

        def prepared() -> Iterator[Any]:
            # Done before the next pair is asked for, since a camera's driver may reuse its buffer.
            for pair in pairs:
                frames.append(output_frame(frame, pair[0] is not None))
                yield self._prepare(pair)

        for found in self.model.infer_stream(prepared()):
            yield in_frame(found, self.rig, frames.popleft())

    def _prepare(self, pair: tuple[Any, Any]) -> Any:
        return self.model.prepare(self.rig, *checked_pair(self.model.card, *pair))


def _batch_size(frames: Any, camera: str) -> int | None:
    """None for a single frame."""
    if isinstance(frames, list | tuple):
        return len(frames)
    shape = np.shape(frames)
    return shape[0] if len(shape) == 4 or (camera == "thermal" and len(shape) == 3 and shape[2] > 4) else None
