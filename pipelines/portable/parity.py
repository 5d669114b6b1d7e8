"""Whether two ways of running a network agree."""

from typing import Any, Dict, NamedTuple, Sequence

import numpy as np

from .network import Network, Outputs

PROBE_POINTS = 64


class Deviation(NamedTuple):
    """`box` is a corner's move as a share of its box's longer side, counted as at least 32 px."""

    score: float
    box: float

    def within(self, limit: "Deviation") -> bool:
        # Written so that NaN fails.
        return self.score <= limit.score and self.box <= limit.box

    def __str__(self) -> str:
        return f"scores differ by {self.score:.2g} and boxes by {100 * self.box:.2g}% of their size"


FLOAT_LIMIT = Deviation(score=0.005, box=0.01)
"""For 32-bit arithmetic."""
ROUNDED_LIMIT = Deviation(score=0.15, box=0.1)
"""For 16 or 8 bits. It catches overflow and wrong kernels; AP judges the rest."""


def deviation(expected: Outputs, found: Outputs, exact: bool = True) -> Deviation:
    """The worst score. For boxes, the 99.9th percentile if the arithmetic is `exact`, and else the mean.

    The worst box would not do: the head discards a box that sampling turns inside out, and rounding can
    tip a point either way.
    """
    boxes, scores = expected
    if (found[0].shape, found[1].shape) != (boxes.shape, scores.shape) or not np.isfinite(found[0]).all():
        return Deviation(float("inf"), float("inf"))
    sides = np.maximum((boxes[..., 2:] - boxes[..., :2]).max(axis=-1), 32)
    moves = np.abs(found[0] - boxes).max(axis=-1) / sides
    box = np.percentile(moves, 99.9) if exact else moves.mean()
    return Deviation(float(np.abs(found[1] - scores).max()), float(box))


def _run_probe(network: Network, input_wh: Sequence[int]) -> Outputs:
    """The outputs at a few points for a made-up pair, so that a bundle holds none of its owner's pictures."""
    y, x, channel = np.ogrid[: input_wh[1], : input_wh[0], :4]
    tiles = ((x // 24 * 37 + y // 40 * 91 + channel * 23) % 160 + (x + y) % 64 + 16).astype(np.uint8)[None]
    boxes, scores = network(tiles[..., :3].copy(), tiles[..., 3:].copy())
    at = np.linspace(0, boxes.shape[1] - 1, PROBE_POINTS).astype(int)
    return boxes[0, at], scores[0, at]


def record_probe(network: Network, input_wh: Sequence[int]) -> Dict[str, Any]:
    boxes, scores = _run_probe(network, input_wh)
    return {"boxes": boxes.astype(float).round(3).tolist(), "scores": scores.astype(float).round(5).tolist()}


def probe_fault(network: Network, input_wh: Sequence[int], probe: Dict[str, Any], exact: bool) -> str:
    """How `network` departs from what was recorded at export; empty if it passes."""
    expected = np.array(probe["boxes"], np.float32), np.array(probe["scores"], np.float32)
    found = deviation(expected, _run_probe(network, input_wh), exact)
    return "" if found.within(FLOAT_LIMIT if exact else ROUNDED_LIMIT) else str(found)
