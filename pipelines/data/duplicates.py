"""Finding identical and nearly identical pairs.

Perceptual hashes sum up a whole picture, so on a fixed camera they call every frame the same. Here two
pairs are alike only if no cell of either camera's thumbnail differs much: one person who moved is enough.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from pipelines.data.records import CAMERAS, Pair
from pipelines.portable.thermal import finite

THUMBNAIL_WH = (32, 24)
CELLS = THUMBNAIL_WH[0] * THUMBNAIL_WH[1]
STEPS_PER_DEVIATION = 32
TOLERANCE = 12  # steps
MIN_DEVIATION = 8  # grey levels, so that the noise of a dark frame is not stretched
DIMENSIONS = 12
NEIGHBOURS = 6
EXACT_BELOW = 3000
_BATCH = 4096


def thumbnail(frame: np.ndarray) -> np.ndarray:
    """uint8 (CELLS,), free of the frame's brightness and contrast."""
    deep = frame.dtype != np.uint8
    small = cv2.resize(
        cv2.medianBlur(finite(frame), 3) if deep else frame, THUMBNAIL_WH, None, 0, 0, cv2.INTER_AREA
    )
    if small.ndim == 3:
        small = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    mean, deviation = (each.item() for each in cv2.meanStdDev(small))
    gain = STEPS_PER_DEVIATION / max(deviation, 1e-4 * abs(mean) + 1e-9 if deep else MIN_DEVIATION)
    return cv2.addWeighted(small, gain, small, 0, 128 - gain * mean, dtype=cv2.CV_8U).ravel()


class Lookalikes:
    """Links between pairs, as (n, 2) indices. `thumbnails` is uint8 (pairs, 2 * CELLS).

    Near links among the pairs marked in `scenery` are not reported.
    """

    def __init__(self, pairs: Sequence[Pair], thumbnails: np.ndarray) -> None:
        self.thumbnails = thumbnails
        self.scenery = np.zeros(len(pairs), bool)
        directions = np.random.default_rng(0).standard_normal((2 * CELLS, DIMENSIONS), np.float32)
        batches = [thumbnails[start : start + _BATCH] for start in range(0, len(pairs), _BATCH)]
        self.points = np.concatenate([batch.astype(np.float32) @ directions for batch in batches])
        blank = np.concatenate([np.ptp(batch.reshape(-1, 2, CELLS), axis=2) == 0 for batch in batches])
        # A number for each distinct image. Blank ones, as of a covered lens, are copies of nothing.
        self.images = np.stack(
            [np.unique([getattr(pair, c).digest for pair in pairs], return_inverse=True)[1] for c in CAMERAS],
            1,
        )
        self.images[blank] = len(pairs) + np.nonzero(blank)[0]

    def identical(self, these: np.ndarray, among: np.ndarray) -> np.ndarray:
        """For each of `these` that has either image in common with one of `among`, a link to such a one."""
        links = []
        for images in self.images.T:
            holder = np.full(2 * len(images), -1)
            holder[images[among]] = among
            links.append(np.stack([these, holder[images[these]]], 1))
        found = np.concatenate(links)
        return found[(found[:, 1] >= 0) & (found[:, 0] != found[:, 1])]

    def alike(self, these: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Links from `these` to identical ones and to the nearest near-duplicates of `among`."""
        from scipy.spatial import KDTree

        links = [self.identical(these, among)]
        these, among = these[~self.scenery[these]], among[~self.scenery[among]]
        if len(these) and len(among):
            count = min(NEIGHBOURS, len(among))
            # A duplicate is many times nearer than other frames, so a loose search still finds it.
            slack = 0 if len(among) < EXACT_BELOW else 2
            nearest = KDTree(self.points[among]).query(self.points[these], count, eps=slack)[1]
            candidates = np.stack([these.repeat(count), among[nearest.ravel()]], 1)
            candidates = candidates[candidates[:, 0] != candidates[:, 1]]
            for start in range(0, len(candidates), _BATCH):
                batch = candidates[start : start + _BATCH]
                gaps = cv2.absdiff(self.thumbnails[batch[:, 0]], self.thumbnails[batch[:, 1]]).max(axis=1)
                links.append(batch[gaps <= TOLERANCE])
        return np.concatenate(links)


def components(links: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` items, the number of the group that `links` join it to."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    graph = coo_matrix((np.ones(len(links), bool), tuple(links.T)), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1])
