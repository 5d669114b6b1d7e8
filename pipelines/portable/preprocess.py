"""Fitting aligned frames to the network's input, and its inverse."""

from typing import Sequence, Tuple

import cv2
import numpy as np


def fitted_wh(frame_wh: Sequence[int], input_wh: Sequence[int]) -> Tuple[int, int]:
    """The largest size with the frame's aspect that fits the input."""
    scale = min(input_wh[0] / frame_wh[0], input_wh[1] / frame_wh[1])
    return max(1, round(frame_wh[0] * scale)), max(1, round(frame_wh[1] * scale))


def box_scale(frame_wh: Sequence[int], input_wh: Sequence[int]) -> np.ndarray:
    """What takes a frame's boxes to the network's pixels; divide by it to come back."""
    width, height = fitted_wh(frame_wh, input_wh)
    return np.array([width / frame_wh[0], height / frame_wh[1]] * 2, np.float32)


def letterbox(image: np.ndarray, input_wh: Sequence[int]) -> np.ndarray:
    """Scale a uint8 image to fit, and pad it with black on the right and below. Returns (h, w, channels)."""
    width, height = fitted_wh(image.shape[1::-1], input_wh)
    if (height, width) != image.shape[:2]:
        # Bilinear is much faster, and skips no pixel until it shrinks by more than two.
        method = cv2.INTER_AREA if image.shape[1] > 2 * width else cv2.INTER_LINEAR
        image = cv2.resize(image, (width, height), interpolation=method)
    padded = cv2.copyMakeBorder(image, 0, input_wh[1] - height, 0, input_wh[0] - width, cv2.BORDER_CONSTANT)
    return padded.reshape(input_wh[1], input_wh[0], -1)


def shifted(image: np.ndarray, pixels: int) -> np.ndarray:
    """Move an image right, or left if `pixels` is negative, and fill the gap with black."""
    if not pixels:
        return image
    moved = np.roll(image, pixels, axis=1)
    moved[:, slice(pixels) if pixels > 0 else slice(pixels, None)] = 0
    return moved
