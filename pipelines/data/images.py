"""Decoding the frames of pairs."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from pipelines.data.records import Pair, Source


def read_frame(source: Source, camera: str) -> np.ndarray:
    """RGB as uint8 (h, w, 3) in RGB order; thermal as (h, w) at its own depth. Thread-safe."""
    if camera == "rgb":
        return cv2.cvtColor(cv2.imread(source.path), cv2.COLOR_BGR2RGB)
    return cv2.imread(source.path, cv2.IMREAD_ANYDEPTH)


def read_pairs(pairs: Iterable[Pair]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Raw (rgb, thermal) frames in order, decoded a bounded distance ahead."""
    for pair in pairs:
        yield read_frame(pair.rgb, "rgb"), read_frame(pair.thermal, "thermal")
