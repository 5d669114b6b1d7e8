"""Aligned frames for training, decoded once and kept within a memory budget."""

from collections.abc import Mapping, Sequence

import numpy as np

from pipelines import progress
from pipelines.data.images import read_frame, read_pairs
from pipelines.data.records import Pair
from pipelines.parallel import ordered_map
from pipelines.portable.card import ModelCard
from pipelines.portable.preprocess import fitted_wh, letterbox
from pipelines.portable.rig import Rig


class FrameStore:
    """Each pair as uint8 (h, w, 4), RGB then thermal, letterboxed to `canvas_wh`.

    Frames smaller than the network's input are stored at their own size, and enlarged on the device.
    """

    def __init__(
        self, pairs: Sequence[Pair], rigs: Mapping[str, Rig], card: ModelCard, budget: float
    ) -> None:
        self.pairs, self.rigs, self.card = pairs, rigs, card
        sizes = [min(size, fitted_wh(size, card.input_wh)) for size in {pair.aligned_wh for pair in pairs}]
        widths, heights = zip(*sizes or [card.input_wh], strict=True)
        self.canvas_wh = max(widths), max(heights)
        held = pairs[: int(budget // (4 * self.canvas_wh[0] * self.canvas_wh[1]))]
        canvases = ordered_map(
            lambda job: self._canvas(job[0], *job[1]), zip(held, read_pairs(held), strict=True)
        )
        self._held = list(progress.track(canvases, "Decoding", len(held)))

    def _canvas(self, pair: Pair, rgb: np.ndarray, thermal: np.ndarray) -> np.ndarray:
        aligned = self.card.align(self.rigs[pair.rig], rgb, thermal)
        return np.dstack([letterbox(image, self.canvas_wh) for image in aligned])

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> np.ndarray:
        if index < len(self._held):
            return self._held[index]
        pair = self.pairs[index]
        return self._canvas(pair, read_frame(pair.rgb, "rgb"), read_frame(pair.thermal, "thermal"))
