"""Which edges registration may trust."""

import cv2
import numpy as np


def without_overlays(fields: np.ndarray) -> np.ndarray:
    """Blank what stays put while the scene changes: timestamps, logos and frames, which match anything."""
    if len(fields) < 2:
        return fields
    fixed = cv2.blur(np.square(fields.mean(axis=0)).sum(axis=0), (7, 7))
    total = cv2.blur(np.einsum("ncyx,ncyx->yx", fields, fields) / len(fields), (7, 7))
    overlay = fixed > (0.5 + 0.5 / len(fields)) * total + 1e-3
    # When more than this stays put, it is the scene.
    return fields if total[overlay].sum() > 0.3 * total.sum() else fields * inner(~overlay)


def inner(valid: np.ndarray) -> np.ndarray:
    """A mask less the rim whose gradients would see past it."""
    return cv2.erode(valid.astype(np.uint8), np.ones((5, 5), np.uint8)).astype(np.float32)
