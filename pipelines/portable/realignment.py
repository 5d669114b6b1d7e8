"""Bringing the cameras together again, pair by pair, when the rig has been knocked."""

from typing import Iterable, NamedTuple, Optional, Tuple

import cv2
import numpy as np

from .edges import edge_fields

WORKING_PIXELS = 22000
REACH = 0.04  # of the frame's longer side
CHANCE = 8.0  # unrelated pictures agree less than this
RIVAL = 0.75  # nothing moves if the usual offset agrees this nearly as well as the best
USUAL_PAIRS = 95  # percent of the training pairs that lie within the tolerance
FEWEST_PAIRS = 5


class _Agreement:
    """How well a pair's edges agree at each offset of thermal from RGB. `best` is None if none stands out."""

    def __init__(self, rgb: np.ndarray, thermal: np.ndarray) -> None:
        self.best: Optional[np.ndarray] = None
        self.step = step = max(1, round((thermal.size / WORKING_PIXELS) ** 0.5))
        height, width = (side // step for side in thermal.shape[:2])
        self.reach = reach = min(int(np.ceil(REACH * max(width, height))) + 1, min(width, height) // 4)
        if reach < 2:
            return
        # Shrinking by a whole factor is several times faster.
        whole = np.s_[: height * step, : width * step]
        pictures = cv2.cvtColor(rgb[whole], cv2.COLOR_RGB2GRAY), thermal[whole]
        small = [cv2.resize(each, (width, height), interpolation=cv2.INTER_AREA) for each in pictures]
        first, second = edge_fields(small)
        middle = first[:, reach:-reach, reach:-reach]
        across, diagonal = (cv2.matchTemplate(*planes, cv2.TM_CCORR) for planes in zip(second, middle))
        spread = np.sqrt(2 * np.square(middle).sum() * np.square(second).mean())
        self.scores = scores = (across + diagonal) / max(spread, 1e-6)
        y, x = np.unravel_index(scores.argmax(), scores.shape)
        # A peak on the rim may be the slope of one beyond reach.
        if scores[y, x] >= CHANCE and min(x, y) > 0 and max(x, y) < 2 * reach:
            before, at, after = np.array([scores[y, x - 1 : x + 2], scores[y - 1 : y + 2, x]]).T
            between = (after - before) / (2 * (2 * at - before - after) + 1e-9)
            self.best = (np.array([x, y]) - reach + between) * step

    def rules_out(self, offset: np.ndarray) -> bool:
        x, y = ((offset / self.step).round().astype(int) + self.reach).clip(0, 2 * self.reach)
        return bool(self.scores[y, x] < RIVAL * self.scores.max())


class Realignment(NamedTuple):
    """Where thermal lay from RGB in training, and how far it strayed, in the network's pixels.

    The network has learned to live with that much, so only a pair that lies further off is moved.
    Pairs are uint8 RGB and thermal of one size, without padding.
    """

    x: float
    y: float
    tolerance: float

    @classmethod
    def fit(cls, pairs: Iterable[Tuple[np.ndarray, np.ndarray]]) -> "Optional[Realignment]":
        """None where the two cameras show too little in common."""
        agreements = [_Agreement(*pair) for pair in pairs]
        offsets = np.array([each.best for each in agreements if each.best is not None])
        if len(offsets) < max(FEWEST_PAIRS, len(agreements) / 4):
            return None
        x, y = np.median(offsets, axis=0).tolist()
        strayed = np.percentile(np.linalg.norm(offsets - (x, y), axis=1), USUAL_PAIRS)
        return cls(round(x, 2), round(y, 2), round(max(float(strayed), agreements[0].step / 2, 1), 2))

    def slip(self, rgb: np.ndarray, thermal: np.ndarray) -> Tuple[int, int]:
        """How far right and down thermal has slipped; (0, 0) if it has not, or the pictures cannot tell."""
        agreement, usual = _Agreement(rgb, thermal), np.array([self.x, self.y])
        if agreement.best is None or not agreement.rules_out(usual):
            return 0, 0
        x, y = (agreement.best - usual).tolist()
        return (round(x), round(y)) if np.hypot(x, y) > self.tolerance else (0, 0)
