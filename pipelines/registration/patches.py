"""How well each small cell of the thermal frame matches the warped RGB frame, at every nearby shift."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pipelines.portable.edges import edge_fields
from pipelines.portable.transform import Transform, grid, project
from pipelines.registration.footage import Footage
from pipelines.registration.masks import inner, without_overlays


@dataclass(frozen=True)
class Matches:
    """`scores[row, column, dy, dx]` is high where the RGB at a cell belongs dx, dy further on in thermal.

    Shifts run from -reach to reach in steps of `pixel` raw thermal pixels. Places are raw pixels.
    """

    scores: np.ndarray
    rgb: np.ndarray
    thermal: np.ndarray
    seen: np.ndarray
    pixel: np.ndarray

    @property
    def reach(self) -> int:
        return self.scores.shape[-1] // 2

    def __add__(self, other: Matches) -> Matches:
        return replace(self, scores=self.scores + other.scores)

    def squares(self) -> list[Matches]:
        """The black and the white squares of a chessboard, each square two cells wide."""
        rows, columns = np.indices(self.seen.shape) // 2
        return [replace(self, seen=self.seen * ((rows + columns) % 2 == colour)) for colour in range(2)]


class Matcher:
    """Footage at one working size, cut into cells."""

    def __init__(self, footage: Footage, side: int, cell: int) -> None:
        self.footage, self.cell = footage, cell
        self.size_wh = np.maximum((footage.thermal.size(side) / cell).round(), 1).astype(int) * cell
        self.to_raw = footage.thermal.to_raw(self.size_wh)
        self._thermal = edge_fields(footage.thermal.at(self.size_wh))
        if not footage.static:
            self._thermal = without_overlays(self._thermal)
        self._pixels = project(self.to_raw, grid(*(np.arange(each, dtype=float) for each in self.size_wh)))
        middles = (np.arange(0, each, cell) + (cell - 1) / 2 for each in self.size_wh)
        self._centres = project(self.to_raw, grid(*middles))
        self._rgb: dict[int, list[np.ndarray]] = {}

    def match(self, transform: Transform, reach: int) -> Matches:
        """Pooled over all the views."""
        return self.match_folds(transform, reach, 1)[0]

    def match_folds(self, transform: Transform, reach: int, folds: int) -> list[Matches]:
        """Pooled over every `folds`th view, from each start."""
        rgb, valid = self._warped(transform)
        seen = cv2.resize(valid, self._centres.shape[1::-1], interpolation=cv2.INTER_AREA)
        places = transform.to_rgb(self._centres), self._centres, seen, self.to_raw.diagonal()[:2]
        return [
            Matches(_correlate(rgb[fold::folds], self._thermal[fold::folds], self.cell, reach), *places)
            for fold in range(folds)
        ]

    def _warped(self, transform: Transform) -> tuple[np.ndarray, np.ndarray]:
        camera = self.footage.rgb
        at = transform.to_rgb(self._pixels)
        valid = inner(camera.sees(at))
        x, y = self.size_wh // 2
        density = np.linalg.norm(at[y, x] - at[y, x - 1])
        # Sizes go in steps, so that the slightly different transforms of one fit share their images.
        step = int(np.clip(np.ceil(4 * np.log2(camera.extent[0] / max(density, 1))), 12, 44))
        size_wh = np.maximum(camera.extent * 2 ** (step / 4) / camera.extent[0], 1).round().astype(int)
        if step not in self._rgb:
            self._rgb[step] = camera.at(size_wh)
        table = project(np.linalg.inv(camera.to_raw(size_wh)), at).clip(-9, 9999).astype(np.float32)
        border = cv2.BORDER_REPLICATE
        images = [
            cv2.remap(image, table, None, cv2.INTER_LINEAR, borderMode=border) for image in self._rgb[step]
        ]
        return edge_fields(images, valid), valid


def _correlate(rgb: np.ndarray, thermal: np.ndarray, cell: int, reach: int) -> np.ndarray:
    """Sum the products of two (n, 2, h, w) fields within each cell, at each shift of the second.

    With a column's rows and channels side by side in memory, one small matrix product per cell and vertical
    shift gives every pair of columns, and its diagonals are the horizontal shifts. It beats FFTs threefold.
    """
    height, width = rgb.shape[2:]
    channels, span, rows, columns = 2 * len(rgb), 2 * reach + 1, height // cell, width // cell
    first = np.ascontiguousarray(rgb.reshape(channels, height, width).transpose(1, 0, 2))
    second = np.zeros((height + 2 * reach, channels, width + 2 * reach), np.float32)
    second[reach:-reach, :, reach:-reach] = thermal.reshape(channels, height, width).transpose(1, 0, 2)
    cells = first.reshape(rows, cell * channels, columns, cell).transpose(0, 2, 3, 1)
    windows = sliding_window_view(second.reshape(-1, width + 2 * reach), (cell * channels, cell + 2 * reach))
    scores = np.empty((rows, columns, span, span), np.float32)
    for row in range(rows):
        near = windows[::channels, ::cell][row * cell : row * cell + span].swapaxes(0, 1)
        products = np.ascontiguousarray(cells[row])[:, None] @ near
        scores[row] = np.einsum("cyiix->cyx", sliding_window_view(products, span, axis=3))
    return scores
