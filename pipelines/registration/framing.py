"""The aligned frame: the largest upright rectangle that both cameras see."""

import cv2
import numpy as np

from pipelines.portable.transform import Transform, grid, project
from pipelines.registration.footage import Footage

MIN_SIDE = 16
# A thermal frame narrower than this is enlarged, so that the RGB camera's detail is not thrown away.
SMALL_THERMAL = 320


def shared_view(
    footage: Footage, transform: Transform, size_wh: tuple[int, int] | None
) -> tuple[np.ndarray, tuple[int, int]] | None:
    """The crop of the thermal frame and the aligned size; None if the views barely overlap.

    A chosen size narrows the crop to its shape, so nothing is stretched.
    """
    start, stop = np.ceil(footage.thermal.box[:2]).astype(int), footage.thermal.box[2:].astype(int)
    step = -(-int((stop - start).max()) // 700)
    points = grid(*(np.arange(start[i], stop[i], step, dtype=float) for i in range(2)))
    cells = _largest_rectangle(footage.rgb.sees(transform.to_rgb(points)), size_wh)
    corner, extent = start + cells[:2] * step, (cells[2:] - cells[:2] - 1) * step + 1
    if extent.min() < MIN_SIDE:
        return None
    if size_wh:
        wanted = np.minimum(np.array(size_wh) * (extent / size_wh).min(), extent)
        corner = corner + (extent - wanted) // 2
        return np.concatenate([corner, corner + wanted]), size_wh
    extent -= extent % 2  # Video encoders want even sides.
    ends = transform.to_rgb(corner + extent * np.array([[0, 0.5], [1, 0.5]]))
    density = min(np.linalg.norm(ends[1] - ends[0]) / extent[0], 2 * SMALL_THERMAL / stop.max())
    zoom = max(1, int(density)) if stop.max() < SMALL_THERMAL else 1
    return np.concatenate([corner, corner + extent]), (int(extent[0] * zoom), int(extent[1] * zoom))


def _largest_rectangle(mask: np.ndarray, shape_wh: tuple[int, int] | None) -> np.ndarray:
    best, found = 0.0, np.zeros(4, int)
    if not mask.any():
        return found
    # The rectangle holds the column that is seen most, so each row offers one run.
    heights = mask.sum(axis=0)
    tallest = np.flatnonzero(heights >= 0.9 * heights.max())
    middle = tallest[len(tallest) // 2]
    lefts = middle + 1 - mask[:, middle::-1].cumprod(axis=1).sum(axis=1)
    rights = middle + mask[:, middle:].cumprod(axis=1).sum(axis=1)
    for top in range(len(mask)):
        left, right = np.maximum.accumulate(lefts[top:]), np.minimum.accumulate(rights[top:])
        wide, high = (right - left).clip(0), np.arange(1, len(left) + 1)
        worth = wide * high * 1e-9 + (np.minimum(wide / shape_wh[0], high / shape_wh[1]) if shape_wh else 0)
        if worth[last := int(worth.argmax())] > best:
            best, found = worth[last], np.array([left[last], top, right[last], top + last + 1])
    return found


def nearest_homography(footage: Footage, transform: Transform) -> np.ndarray:
    """The one matrix between raw pixels that comes nearest to a transform with lenses."""
    rgb, thermal = footage.overlap(transform)
    matrix = transform.rgb_to_thermal
    if len(rgb) >= 8 and not np.allclose(project(matrix, rgb), thermal, atol=1e-6):
        fitted, _ = cv2.findHomography(rgb, thermal)
        matrix = matrix if fitted is None else fitted
    return matrix / (abs(matrix[2, 2]) or 1)
