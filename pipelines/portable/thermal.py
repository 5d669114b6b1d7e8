"""The one mapping from a thermal camera's counts to 8 bits."""

from typing import Any, Dict, Iterable, NamedTuple

import cv2
import numpy as np

from ..errors import InputError

EIGHT_BIT = "8-bit"
PIXEL_TAIL = 0.05  # percent of a frame's pixels that may lie beyond each end
FRAME_TAIL = 2  # percent of frames that may reach further
DRIFT_MARGIN = 0.1  # of the window
MOST_DRIFT = 2.5  # how much wider than the frames themselves a fixed window may be


def depth_of(frame: np.ndarray) -> str:
    if frame.dtype == np.uint8:
        return EIGHT_BIT
    return "float" if frame.dtype.kind == "f" else "16-bit"


def one_channel(image: np.ndarray) -> np.ndarray:
    """A thermal frame as OpenCV decoded it (grey, BGR or BGRA) as (h, w), at the same depth."""
    if image.ndim == 2:
        return image
    if image.shape[2] >= 3 and image.dtype in (np.uint8, np.uint16):
        return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return image[..., :3].mean(axis=2).astype(image.dtype)


def level_of(frame: np.ndarray) -> float:
    """The median of a sample of the frame's finite pixels."""
    step = max(1, min(frame.shape[:2]) // 48)
    sample = frame[::step, ::step]
    sample = sample[np.isfinite(sample)]
    return float(np.median(sample)) if sample.size else 0.0


def finite(frame: np.ndarray) -> np.ndarray:
    """A float32 copy in which pixels that hold no number take the frame's median."""
    values = frame.astype(np.float32)
    if frame.dtype.kind == "f":
        values[~np.isfinite(values)] = level_of(frame)
    return values


def _extremes(table: np.ndarray) -> Any:
    """The least and the greatest of each column, past a few odd rows."""
    skipped = len(table) * FRAME_TAIL // 100
    return np.sort(table, axis=0)[[skipped, -1 - skipped]].tolist()


class ThermalMapping(NamedTuple):
    """Counts from `low` to `high` become 0 to 255. `ThermalMapping()` is for 8-bit cameras: it does nothing.

    One window serves every frame, so a temperature keeps its grey and an empty scene is not stretched into
    noise. Where a frame's median lies outside `coldest` to `warmest` (sensor drift, another season), the
    window slides by the excess, so that the picture does not go black or white.
    """

    depth: str = EIGHT_BIT
    low: float = 0.0
    high: float = 255.0
    coldest: float = 0.0
    warmest: float = 255.0

    @classmethod
    def fit(cls, frames: Iterable[np.ndarray]) -> "ThermalMapping":
        rows, depth = [], EIGHT_BIT
        for frame in frames:
            depth = depth_of(frame)
            if depth == EIGHT_BIT:
                break
            # The median filter removes hot and dead pixels, however many, before the ends are measured.
            ends = np.percentile(cv2.medianBlur(finite(frame), 3), [PIXEL_TAIL, 100 - PIXEL_TAIL])
            rows.append([ends[0], ends[1], level_of(frame)])
        if depth == EIGHT_BIT:
            return cls()
        # Blank frames, such as those of a closed shutter, say nothing about the scene.
        table = np.array([row for row in rows if row[1] > row[0]] or rows)
        (low, _, coldest), (_, high, warmest) = _extremes(table)
        (below, _, _), (_, above, _) = _extremes(table - table[:, 2:])
        if high - low > MOST_DRIFT * (above - below) > 0:
            # The recordings lie so far apart that one fixed window would leave each only a few greys.
            level = float(np.median(table[:, 2]))
            return cls(depth, level + below, level + above, level, level)
        high = high if high > low else low + 1
        margin = DRIFT_MARGIN * (high - low)
        return cls(depth, low, high, coldest - margin, warmest + margin)

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        if depth_of(frame) != self.depth:
            raise InputError(
                "This thermal frame is {}, but the model was trained on {} frames.".format(
                    depth_of(frame), self.depth
                ),
                "Record in the format that the model was trained on, or train on frames like this one.",
            )
        if self.depth == EIGHT_BIT:
            return frame
        level = level_of(frame)
        values = finite(frame)
        values -= self.low + level - min(max(level, self.coldest), self.warmest)
        values *= 255 / (self.high - self.low)
        return np.rint(np.clip(values, 0, 255, out=values), out=values).astype(np.uint8)

    def to_dict(self) -> Dict[str, Any]:
        return dict(self._asdict())

    @classmethod
    def from_dict(cls, values: Dict[str, Any]) -> "ThermalMapping":
        return cls(**values)
