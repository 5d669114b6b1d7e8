"""Edge orientation: what an RGB and a thermal picture have in common."""

from typing import Optional, Sequence

import cv2
import numpy as np

NEIGHBOURHOOD = (15, 15)
# Keeps flat images, and the rounding steps of smooth ones, from being amplified into edges.
QUIET = 4.0


def edge_fields(images: Sequence[np.ndarray], valid: Optional[np.ndarray] = None) -> np.ndarray:
    """(n, 2, h, w): the gradient with its angle doubled, so polarity is lost, and its contrast evened out."""
    fields = np.empty((len(images), 2, *images[0].shape), np.float32)
    for image, planes in zip(images, fields):
        smooth = cv2.GaussianBlur(image, (5, 5), 0.7)
        across, down = cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)
        if valid is not None:
            across *= valid
            down *= valid
        xx, yy = across * across, down * down
        energy = xx + yy
        weight = 1 / (cv2.scaleAdd(cv2.blur(energy, NEIGHBOURHOOD), 0.5, energy) + _floor(energy))
        for plane, raw in zip(planes, ((xx - yy) * weight, across * down * (2 * weight))):
            # Without the local mean, any two street scenes would agree: both are mostly upright and level.
            np.subtract(raw, cv2.blur(raw, NEIGHBOURHOOD), out=plane)
    return fields if valid is None else np.multiply(fields, valid, out=fields)


def _floor(energy: np.ndarray) -> float:
    return 0.01 * cv2.mean(energy)[0] + QUIET
