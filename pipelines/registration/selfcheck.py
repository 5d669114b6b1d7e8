"""Whether a transform can be trusted, judged from the pictures alone."""

from dataclasses import dataclass

import numpy as np

from pipelines.portable.transform import Transform
from pipelines.registration.patches import Matcher, Matches

REACH = 10
NEAR = 1.75
MIN_PATCHES = 16
MIN_AGREEMENT = 0.2


@dataclass(frozen=True)
class Check:
    """Patches that both cameras show something in: where each is, and how far off, in thermal pixels."""

    places: np.ndarray
    offsets: np.ndarray
    agrees: np.ndarray

    @property
    def agreement(self) -> float:
        return float(self.agrees.mean()) if len(self.agrees) else 0.0

    @property
    def fault(self) -> str | None:
        if len(self.agrees) < MIN_PATCHES:
            return "the cameras show too little detail in common to check a fit"
        if self.agreement < MIN_AGREEMENT:
            return f"only {self.agreement:.0%} of patches line up, and {MIN_AGREEMENT:.0%} must"
        return None


def check(matcher: Matcher, transform: Transform) -> Check:
    return judge(matcher.match(transform, REACH), transform)


def judge(matches: Matches, transform: Transform) -> Check:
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
    return Check(_patches(matches.thermal)[use], shifts * matches.pixel, np.hypot(*shifts.T) <= NEAR)


def _patches(cells: np.ndarray) -> np.ndarray:
    return (cells[:-1, :-1] + cells[1:, :-1] + cells[:-1, 1:] + cells[1:, 1:]) / 4


def _vertex(before: np.ndarray, at: np.ndarray, after: np.ndarray) -> np.ndarray:
    return ((after - before) / np.maximum(2 * (2 * at - before - after), 1e-9)).clip(-1, 1)
