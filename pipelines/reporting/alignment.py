"""Pictures that show how well two aligned frames line up."""

import cv2
import numpy as np

from pipelines.portable.rig import Rig
from pipelines.registration.footage import gray
from pipelines.registration.selfcheck import Check
from pipelines.reporting.drawing import GREEN, RED, as_rgb, captioned

YELLOW = (255, 210, 40)
ARROW_GAIN = 3


def visible(frame: np.ndarray) -> np.ndarray:
    """A thermal frame of any depth, stretched over 8 bits."""
    return gray(frame.astype(np.float32))


def edge_overlay(rgb: np.ndarray, thermal: np.ndarray) -> np.ndarray:
    """The thermal frame's strongest edges in green on the RGB frame."""
    smooth = cv2.GaussianBlur(visible(thermal), (0, 0), 1.2)
    strength = cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1))
    strong = max(float(np.percentile(strength[::2, ::2], 92)), 8)
    picture = as_rgb(rgb)
    picture[cv2.Canny(smooth, 0.6 * strong, strong, L2gradient=True) > 0] = GREEN
    return picture


def checkerboard(rgb: np.ndarray, thermal: np.ndarray) -> np.ndarray:
    """Squares from each camera in turn. Outlines run on unbroken where the fit is right."""
    rows, columns = np.indices(rgb.shape[:2]) // max(1, rgb.shape[1] // 8)
    return np.where(((rows + columns) % 2 == 0)[..., None], rgb, as_rgb(visible(thermal)))


def error_map(thermal: np.ndarray, rig: Rig, check: Check) -> np.ndarray:
    """The shift that each patch still wants, drawn on an aligned thermal frame."""
    zoom = max(1.0, 640 / thermal.shape[1])
    picture = as_rgb(cv2.resize(visible(thermal), None, fx=zoom, fy=zoom) // 2)
    lines = np.hstack([check.places, check.places + ARROW_GAIN * check.offsets]) + 0.5
    starts, ends = (rig.to_aligned(np.tile(each, 2), "thermal")[:, :2] * zoom for each in np.hsplit(lines, 2))
    for start, end, offset, agrees in zip(starts, ends, check.offsets, check.agrees, strict=True):
        colour = RED if not agrees else GREEN if np.hypot(*offset) <= 1 else YELLOW
        tail, head = (tuple(point.round().astype(int).tolist()) for point in (start, end))
        cv2.line(picture, tail, head, colour, 1, cv2.LINE_AA)
        cv2.circle(picture, tail, 2, colour, cv2.FILLED, cv2.LINE_AA)
    return captioned(
        picture, f"Remaining shift x{ARROW_GAIN}. Green: under 1 px. Yellow: agrees. Red: does not."
    )
