"""Checking raw frames on their way in, and placing boxes on them on the way out."""

from typing import Any, Optional, Tuple

import cv2
import numpy as np

from ..errors import InputError
from .boxes import Detections, clip
from .card import ModelCard
from .network import CAMERAS
from .rig import Rig
from .thermal import finite, one_channel

Frame = Optional[np.ndarray]
FRAMES = (*CAMERAS, "aligned")


def as_camera(image: np.ndarray, camera: str) -> np.ndarray:
    """An image as OpenCV decodes it, to uint8 (h, w, 3) in RGB order, or thermal (h, w) at its own depth."""
    if camera == "thermal":
        return one_channel(image)
    if image.dtype != np.uint8:
        # Cameras put 10 to 14 bits in a 16-bit file; dividing by 257 would leave those nearly black.
        values = finite(image).clip(0)
        peak = float(values.max())
        full = next((top for top in (1, 255, 1023, 4095, 16383, 65535) if peak <= top * 1.001), peak)
        image = cv2.convertScaleAbs(values, alpha=255 / full)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_BGR2RGB)


def require_cameras(card: ModelCard, rgb: bool, thermal: bool) -> None:
    """Refuse to run without a camera that the model depends on."""
    for camera, present in zip(CAMERAS, (rgb, thermal)):
        if not present and not ((rgb or thermal) and card.works_without(camera)):
            raise InputError(
                f"The {camera} frames are absent, and this model was not trained to do without them.",
                "Give both cameras, or use a model trained with camera dropout or on the other camera alone.",
            )


def checked_pair(card: ModelCard, rgb: Any, thermal: Any) -> Tuple[Frame, Frame]:
    """A caller's arrays in the form that `ModelCard.prepare` takes. Colour channels are in RGB order."""
    require_cameras(card, rgb is not None, thermal is not None)
    return _checked(rgb, "rgb"), _checked(thermal, "thermal")


def _checked(frame: Any, camera: str) -> Frame:
    if frame is None:
        return None
    image = np.asarray(frame)
    if image.shape[2:] == (1,):
        image = image[..., 0]
    shaped = image.size and image.ndim >= 2 and image.shape[2:] in ((), (3,))
    if not shaped or not (image.dtype == np.uint8 if camera == "rgb" else image.dtype.kind in "uif"):
        raise InputError(
            f"The {camera} frame has shape {image.shape} and type {image.dtype}.",
            "Give NumPy arrays: rgb as uint8 (height, width, 3), and thermal as (height, width).",
        )
    if image.ndim == 3:
        image = image if camera == "rgb" else as_camera(np.ascontiguousarray(image[..., ::-1]), camera)
    elif camera == "rgb":
        image = as_camera(image, camera)
    return np.ascontiguousarray(image)


def output_frame(asked: Optional[str], has_rgb: bool) -> str:
    """Whose pixels boxes are given in: by default the RGB camera's, unless it is absent."""
    if asked is not None and asked not in FRAMES:
        raise InputError(f"There is no frame '{asked}'.", f"Choose from {', '.join(FRAMES)}.")
    return asked or ("rgb" if has_rgb else "thermal")


def frame_size(rig: Rig, frame: str, rgb: Frame, thermal: Frame) -> Tuple[int, int]:
    present = thermal if rgb is None else rgb
    assert present is not None
    return (
        rig.aligned_size(present.shape[1::-1])
        if rig.passes_through or frame == "aligned"
        else rig.raw_wh(frame)
    )


def in_frame(found: Detections, rig: Rig, frame: str) -> Detections:
    """Detections in the aligned frame, moved to a camera's own pixels."""
    if frame == "aligned" or rig.passes_through:
        return found
    return found._replace(boxes=clip(rig.from_aligned(found.boxes, frame), rig.raw_wh(frame)))
