"""A sheet of sample pairs with their boxes on both cameras."""

from pathlib import Path

import cv2
import numpy as np

from pipelines.data.images import read_pairs
from pipelines.data.records import Dataset, Pair
from pipelines.data.sampling import evenly
from pipelines.files import write_bytes
from pipelines.portable.preprocess import box_scale, fitted_wh, letterbox
from pipelines.portable.thermal import ThermalMapping
from pipelines.reporting.drawing import as_rgb, captioned, draw_truth, encode, tiled

PAIRS = 12
COLUMNS = 2
TILE_WH = (480, 384)


def sample(dataset: Dataset) -> list[Pair]:
    """A pair for each condition and class, so that mixed-up names show; then some from all along."""
    pairs = [pair for pair in dataset.pairs if pair.truth is not None] or dataset.pairs
    firsts: dict[int | str | None, int] = {}
    for at, pair in enumerate(pairs):
        firsts.setdefault(pair.condition, at)
        for label in () if pair.truth is None else pair.truth.labels.tolist():
            firsts.setdefault(label, at)
    spread = evenly(range(len(pairs)), PAIRS)
    chosen = dict.fromkeys([*firsts.values(), *spread[::2], *spread[1::2]])
    return [pairs[at] for at in sorted(list(chosen)[:PAIRS])]


def write_contact_sheet(dataset: Dataset, path: Path) -> None:
    pairs = sample(dataset)
    tile_wh = fitted_wh(pairs[0].rgb.size_wh, TILE_WH)
    cells = []
    for pair, (rgb, thermal) in zip(pairs, read_pairs(pairs), strict=True):
        thermal = ThermalMapping.fit([thermal])(thermal)
        tiles = [_tile(frame, pair, dataset.classes, tile_wh) for frame in (rgb, thermal)]
        facts = [pair.id, pair.condition, "unlabelled" if pair.truth is None else None]
        if dataset.label_frame and not dataset.aligned:
            facts.append(f"drawn on {dataset.label_frame}, not yet registered")
        cell = captioned(np.hstack(tiles), " | ".join(filter(None, facts)))
        cells.append(cv2.copyMakeBorder(cell, 0, 4, 4, 4, cv2.BORDER_CONSTANT))
    write_bytes(path, encode(tiled(cells, COLUMNS)))


def _tile(frame: np.ndarray, pair: Pair, classes: list[str], tile_wh: tuple[int, int]) -> np.ndarray:
    """Boxes are stretched from the frame that they were drawn on; registration comes later."""
    tile = as_rgb(letterbox(frame, tile_wh))
    if pair.truth is None:
        return tile
    size_wh = frame.shape[1::-1]
    stretch = np.tile(np.divide(size_wh, pair.label_wh if all(pair.label_wh) else size_wh), 2)
    boxes = pair.truth.boxes * stretch * box_scale(size_wh, tile_wh)
    return draw_truth(tile, pair.truth._replace(boxes=boxes), classes)
