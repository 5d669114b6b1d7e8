"""Whether a transform can be trusted, judged from the pictures alone."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pipelines.portable.transform import Transform
from pipelines.registration.footage import Footage
from pipelines.registration.patches import Matches
from pipelines.registration.solve import Evidence

REACH = 10
# A patch agrees when its own best shift is this close, in pixels of a frame 320 wide.
NEAR = 1.75
MIN_SIDE = 48
MIN_PATCHES = 16
MIN_AGREEMENT = 0.15
# Fits to unrelated scenes reach about half of this.
MIN_SUPPORT = 35
# Captions sit in this share of the height at the top and bottom, and would vouch for any scene.
CAPTIONS = 0.13
MIN_OVERLAP = 0.4
MIN_SPREAD = 0.25


@dataclass(frozen=True)
class Check:
    """Patches that both cameras show something in: where each is, and how far off, in thermal pixels.

    `support` is the log odds of the transform against chance, and `fault` says why it is not to be trusted.
    """

    places: np.ndarray
    offsets: np.ndarray
    agrees: np.ndarray
    support: float
    fault: str | None = None

    @property
    def agreement(self) -> float:
        return float(self.agrees.mean()) if len(self.agrees) else 0.0


def check(footage: Footage, matches: Matches, transform: Transform) -> Check:
    found = measure(matches, transform)
    return replace(found, fault=_fault(footage, matches, transform, found))


def _fault(footage: Footage, matches: Matches, transform: Transform, found: Check) -> str | None:
    if min(*footage.rgb.extent, *footage.thermal.extent) < MIN_SIDE:
        return f"frames under {MIN_SIDE} pixels on a side are too small to check a fit"
    if len(found.agrees) < MIN_PATCHES:
        return "the cameras show too little detail in common to check a fit"
    if found.agreement < MIN_AGREEMENT:
        return f"only {found.agreement:.0%} of patches line up, and {MIN_AGREEMENT:.0%} must"
    middle = (
        np.abs(matches.thermal[..., 1] - footage.thermal.centre[1])
        < (0.5 - CAPTIONS) * footage.thermal.extent[1]
    )
    if Evidence(replace(matches, seen=matches.seen * middle)).support(transform).sum() < MIN_SUPPORT:
        return "the patches that line up could do so by chance"
    rgb, thermal = footage.overlap(transform)
    rgb_share = cv2.contourArea(cv2.convexHull(rgb.astype(np.float32))) if len(rgb) > 2 else 0
    if max(len(thermal) / len(footage.probes), rgb_share / footage.rgb.extent.prod()) < MIN_OVERLAP:
        return f"under {MIN_OVERLAP:.0%} of either camera's view is seen by the other"
    if _breadth(found.places[found.agrees]) < MIN_SPREAD * _breadth(thermal):
        return "only a narrow part of the frame lines up"
    return None


def _breadth(points: np.ndarray) -> float:
    """The range of the middle half of the points, along the frame's axis where it is least."""
    return float(np.ptp(np.percentile(points, [25, 75], axis=0), axis=0).min())


def measure(matches: Matches, transform: Transform) -> Check:
    """Let each patch of two by two cells find its own best shift, and compare the transform's."""
    scores = _patches(matches.scores)
    use = (_patches(matches.seen) > 0.7) & (scores.std(axis=(2, 3)) > 0.02)
    scores, span = scores[use], scores.shape[-1]
    row, column = np.divmod(scores.reshape(len(scores), span * span).argmax(1), span)
    each, y, x = np.arange(len(scores)), row.clip(1, span - 2), column.clip(1, span - 2)
    across = _vertex(*(scores[each, y, x + step] for step in (-1, 0, 1)))
    down = _vertex(*(scores[each, y + step, x] for step in (-1, 0, 1)))
    shifts = np.stack([x + across, y + down], 1) - matches.reach
    shifts -= _patches(transform.to_thermal(matches.rgb) - matches.thermal)[use] / matches.pixel
    support = float(Evidence(matches).support(transform).sum())
    return Check(_patches(matches.thermal)[use], shifts * matches.pixel, np.hypot(*shifts.T) <= NEAR, support)


def _patches(cells: np.ndarray) -> np.ndarray:
    return (cells[:-1, :-1] + cells[1:, :-1] + cells[:-1, 1:] + cells[1:, 1:]) / 4


def _vertex(before: np.ndarray, at: np.ndarray, after: np.ndarray) -> np.ndarray:
    return ((after - before) / np.maximum(2 * (2 * at - before - after), 1e-9)).clip(-1, 1)
