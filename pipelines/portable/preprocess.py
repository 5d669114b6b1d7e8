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


def fitted(image: np.ndarray, input_wh: Sequence[int]) -> np.ndarray:
    width, height = fitted_wh(image.shape[1::-1], input_wh)
    if (height, width) == image.shape[:2]:
        return image
    # Bilinear is much faster, and skips no pixel until it shrinks by more than two.
    method = cv2.INTER_AREA if image.shape[1] > 2 * width else cv2.INTER_LINEAR
    return cv2.resize(image, (width, height), interpolation=method)


def padded(image: np.ndarray, input_wh: Sequence[int]) -> np.ndarray:
    """Black on the right and below. Returns (h, w, channels)."""
    height, width = image.shape[:2]
    whole = cv2.copyMakeBorder(image, 0, input_wh[1] - height, 0, input_wh[0] - width, cv2.BORDER_CONSTANT)
    return whole.reshape(input_wh[1], input_wh[0], -1)


def letterbox(image: np.ndarray, input_wh: Sequence[int]) -> np.ndarray:
    """Scale a uint8 image to fit, and pad it."""
    return padded(fitted(image, input_wh), input_wh)


def shifted(image: np.ndarray, right: int, down: int = 0) -> np.ndarray:
    """Move an image by whole pixels, and fill the gap with black."""
    if not right and not down:
        return image
    move = np.array([[1, 0, right], [0, 1, down]], np.float32)
    return cv2.warpAffine(image, move, image.shape[1::-1], flags=cv2.INTER_NEAREST).reshape(image.shape)
