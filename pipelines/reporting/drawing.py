"""Boxes and captions on uint8 RGB pictures."""

from collections.abc import Sequence

import cv2
import numpy as np

from pipelines.portable.boxes import ANY_CLASS, Detections, Truth
from pipelines.portable.preprocess import fitted_wh

Colour = tuple[int, int, int]
GREEN: Colour = (40, 220, 90)
RED: Colour = (255, 56, 56)
GREY: Colour = (170, 170, 170)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_MAX_TAG = 40


def as_rgb(image: np.ndarray) -> np.ndarray:
    """A three-channel copy of a uint8 picture with one or three channels."""
    return image.copy() if image.shape[2:] == (3,) else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def draw_boxes(
    image: np.ndarray, boxes: np.ndarray, texts: Sequence[str] | None = None, colour: Colour = RED
) -> np.ndarray:
    """An RGB copy of `image` with xyxy `boxes`, each tagged with its text. Earlier boxes end on top."""
    canvas = as_rgb(image)
    zoom = max(1.0, max(canvas.shape[:2]) / 640)
    # OpenCV draws in 32-bit fixed point.
    corners = np.asarray(boxes, np.float64).reshape(-1, 4).clip(-30000, 30000).round().astype(int).tolist()
    for x1, y1, x2, y2 in corners:
        cv2.rectangle(canvas, (x1, y1), (x2, y2), colour, round(zoom))
    for (x1, y1, _, _), text in reversed(list(zip(corners, texts or (), strict=False))):
        if text:
            _tag(canvas, text[:_MAX_TAG], (x1, y1), colour, zoom)
    return canvas


def draw_truth(image: np.ndarray, truth: Truth, classes: Sequence[str] | None = None) -> np.ndarray:
    """Labels in green, named if `classes` is given, and ignore regions in grey."""
    ignored = truth.ignore | (truth.labels == ANY_CLASS)
    names = [classes[label] for label in truth.labels[~ignored]] if classes else None
    return draw_boxes(
        draw_boxes(image, truth.boxes[ignored], None, GREY), truth.boxes[~ignored], names, GREEN
    )


def draw_detections(image: np.ndarray, found: Detections, classes: Sequence[str]) -> np.ndarray:
    """Detections in red, each with its class and confidence."""
    texts = [f"{classes[label]} {score:.2f}" for label, score in zip(found.labels, found.scores, strict=True)]
    return draw_boxes(image, found.boxes, texts)


def captioned(image: np.ndarray, text: str) -> np.ndarray:
    """The picture under a dark strip of text, which shrinks to fit."""
    zoom = max(1.0, image.shape[1] / 1280)
    strip = np.full((round(26 * zoom), image.shape[1], 3), 24, np.uint8)
    text = _drawable(text)
    width = cv2.getTextSize(text, _FONT, 0.5 * zoom, 1)[0][0]
    scale = 0.5 * zoom * min(1.0, max(image.shape[1] - 16, 1) / max(width, 1))
    cv2.putText(strip, text, (8, round(18 * zoom)), _FONT, scale, (235, 235, 235), 1, cv2.LINE_AA)
    return np.vstack([strip, as_rgb(image)])


def fitted(image: np.ndarray, within_wh: Sequence[int]) -> np.ndarray:
    """The picture at the largest size, of its own shape, that fits `within_wh`."""
    size = fitted_wh(image.shape[1::-1], within_wh)
    return cv2.resize(
        image, size, interpolation=cv2.INTER_AREA if 2 * size[0] < image.shape[1] else cv2.INTER_LINEAR
    )


def tiled(pictures: Sequence[np.ndarray], columns: int) -> np.ndarray:
    """Pictures of one size in rows. Black fills up the last."""
    cells = [*pictures, *[np.zeros_like(pictures[0])] * (-len(pictures) % columns)]
    return np.vstack([np.hstack(cells[start : start + columns]) for start in range(0, len(cells), columns)])


def encode(image: np.ndarray, suffix: str = ".jpg", quality: int = 90) -> bytes:
    """An RGB or grey picture as the bytes of a .jpg or .png file."""
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else []
    return bytes(cv2.imencode(suffix, cv2.cvtColor(as_rgb(image), cv2.COLOR_RGB2BGR), options)[1])


def _drawable(text: str) -> str:
    return "".join(c if c.isprintable() else "?" for c in text)


def _tag(canvas: np.ndarray, text: str, corner: tuple[int, int], colour: Colour, zoom: float) -> None:
    """Text on a filled patch that sits on `corner`, moved inside the picture where it would leave it."""
    text = _drawable(text)
    (width, height), descent = cv2.getTextSize(text, _FONT, 0.4 * zoom, 1)
    width, tall = width + 4, height + descent + 2
    x = max(0, min(corner[0], canvas.shape[1] - width))
    y = max(0, min(corner[1], canvas.shape[0]) - tall)
    cv2.rectangle(canvas, (x, y), (x + width, y + tall), colour, cv2.FILLED)
    ink = (0, 0, 0) if np.dot(colour, (0.3, 0.59, 0.11)) > 140 else (255, 255, 255)
    cv2.putText(canvas, text, (x + 2, y + height + 1), _FONT, 0.4 * zoom, ink, 1, cv2.LINE_AA)
