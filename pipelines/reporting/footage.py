"""Annotated footage: both cameras side by side, each with the boxes in its own pixels."""

from contextlib import AbstractContextManager
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pipelines.portable.boxes import Detections
from pipelines.portable.card import ModelCard
from pipelines.portable.frames import Frame, in_frame
from pipelines.portable.rig import Rig
from pipelines.reporting.drawing import draw_detections

MAX_HEIGHT = 1080


def side_by_side(card: ModelCard, rig: Rig, rgb: Frame, thermal: Frame, found: Detections) -> np.ndarray:
    """The raw frames at one height, with `found` (in the aligned frame) drawn on each."""
    frames = {"rgb": rgb, "thermal": None if thermal is None else card.thermal_mapping(thermal)}
    present = {camera: frame for camera, frame in frames.items() if frame is not None}
    height = min(max(len(frame) for frame in present.values()), MAX_HEIGHT)
    panels = []
    for camera, frame in present.items():
        scale, own = height / len(frame), in_frame(found, rig, camera)
        size = max(1, round(frame.shape[1] * scale)), height
        panel = cv2.resize(frame, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
        panels.append(draw_detections(panel, own._replace(boxes=own.boxes * scale), card.classes))
    return np.hstack(panels)


class VideoWriter(AbstractContextManager["VideoWriter"]):
    """H.264 in MP4, as browsers and phones play it. The first frame sets the size."""

    def __init__(self, path: Path, fps: float) -> None:
        import av

        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = av.open(str(path), "w", format="mp4", options={"movflags": "+faststart"})
        rate = Fraction(fps).limit_denominator(1001)
        self._stream = self._file.add_stream("libx264", rate, {"preset": "superfast", "crf": "23"})
        self._stream.codec_context.pix_fmt = "yuv420p"
        self._frame_from = av.VideoFrame.from_ndarray
        self._count = 0

    def add(self, picture: np.ndarray) -> None:
        # 4:2:0 colour needs even sides.
        picture = np.pad(picture, [(0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0)], "edge")
        if not self._count:
            codec = self._stream.codec_context
            codec.height, codec.width = picture.shape[:2]
        frame = self._frame_from(picture, format="rgb24")
        frame.pts, self._count = self._count, self._count + 1
        self._file.mux(self._stream.encode(frame))

    def __exit__(self, *error: Any) -> None:
        with self._file:
            # Flushing after a failure would fail too, and hide its cause.
            if self._count and error[0] is None:
                self._file.mux(self._stream.encode())
