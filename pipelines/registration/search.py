"""Rough transforms from nothing: every scale, turn and shift of small edge fields, pooled over views."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from pipelines.portable.edges import edge_fields
from pipelines.portable.transform import Transform
from pipelines.registration.footage import Footage
from pipelines.registration.masks import inner


class Sweep(NamedTuple):
    """`views` bounds the RGB camera's field of view as a multiple of the thermal camera's."""

    side: int
    views: tuple[float, float]
    step: float
    degrees: tuple[float, ...]
    keep: int


QUICK = Sweep(64, (0.65, 2.1), 1.06, (-4, 0, 4), 3)
THOROUGH = Sweep(88, (0.4, 3.0), 1.05, (-10, -6.5, -3, 0, 3, 6.5, 10), 10)


def search(footage: Footage, sweep: Sweep) -> list[Transform]:
    """The best distinct similarities, best first."""
    found: list[Transform] = []
    for _, transform in sorted(_peaks(footage, sweep), key=lambda peak: -peak[0]):
        if all(footage.distance(transform, other) > 0.04 * footage.thermal.extent[0] for other in found):
            found.append(transform)
            if len(found) == sweep.keep:
                break
    return found


def _peaks(footage: Footage, sweep: Sweep) -> Iterator[tuple[float, Transform]]:
    from scipy import fft  # Slow to import, and a stored fit never needs it.

    thermal_wh = footage.thermal.size(sweep.side)
    images = footage.thermal.at(thermal_wh)
    turns = [cv2.getRotationMatrix2D(tuple((thermal_wh - 1) / 2), angle, 1) for angle in sweep.degrees]
    turned = np.stack([_turned(images, turn) for turn in turns])
    padded, spectra = np.zeros(2, int), turned
    for view in np.exp(np.arange(np.log(sweep.views[0]), np.log(sweep.views[1]), np.log(sweep.step))):
        rgb_wh = footage.rgb.size(sweep.side * view)
        # Shifts that overlap by under half are not wanted, so they may wrap around.
        least = (np.minimum(rgb_wh, thermal_wh) + 1) // 2
        if (padded < (needed := rgb_wh + thermal_wh - least)).any():
            padded = np.array([fft.next_fast_len(int(1.1 * each), real=True) for each in needed])
            spectra = fft.fft2(turned, tuple(padded[::-1])).conj()
        pooled = np.zeros_like(spectra[:, 0])
        for index, rgb in enumerate(
            fft.fft2(_complex(edge_fields(footage.rgb.at(rgb_wh))), tuple(padded[::-1]))
        ):
            pooled += spectra[:, index] * rgb
        xs, ys = (np.arange(least[i] - thermal_wh[i], rgb_wh[i] - least[i] + 1) for i in range(2))
        wide, high = (np.minimum(s + thermal_wh[i], rgb_wh[i]) - s.clip(0) for i, s in enumerate((xs, ys)))
        scores = fft.ifft2(pooled, overwrite_x=True).real[:, ys][:, :, xs] / np.sqrt(np.outer(high, wide))
        for turn, score in zip(turns, scores, strict=True):
            row, column = np.unravel_index(score.argmax(), score.shape)
            to_rgb = np.vstack([turn, [0, 0, 1]])
            to_rgb[:2, 2] += xs[column], ys[row]
            matrix = footage.thermal.to_raw(thermal_wh) @ np.linalg.inv(footage.rgb.to_raw(rgb_wh) @ to_rgb)
            yield float(score[row, column]), Transform(matrix)


def _turned(images: list[np.ndarray], turn: np.ndarray) -> np.ndarray:
    size = images[0].shape[::-1]
    valid = inner(cv2.warpAffine(np.ones_like(images[0]), turn, size) > 0.5)
    turned = [cv2.warpAffine(image, turn, size, borderMode=cv2.BORDER_REPLICATE) for image in images]
    return _complex(edge_fields(turned, valid))


def _complex(fields: np.ndarray) -> np.ndarray:
    return fields[:, 0] + np.complex64(1j) * fields[:, 1]
