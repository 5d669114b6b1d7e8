"""How two cameras map onto one aligned frame."""

from typing import Any, Dict, NamedTuple, Optional, Sequence, Tuple

import cv2
import numpy as np

from ..errors import InputError
from .transform import Transform, grid

# A box's corners and the middles of its sides, which a lens may bend further out.
_OUTLINE = np.array([(0, 0), (0.5, 0), (1, 0), (1, 0.5), (1, 1), (0.5, 1), (0, 1), (0, 0.5)])


class _Lookup(NamedTuple):
    """Cut `window` out of a raw frame, shrink it by a whole factor, and read it at `x`, `y`."""

    window: Tuple[slice, slice]
    shrink: int
    x: np.ndarray
    y: np.ndarray


def _pair(values: Sequence[int]) -> Tuple[int, int]:
    return int(values[0]), int(values[1])


class Rig:
    """The aligned frame is the box `crop` of the thermal frame, scaled to `aligned_wh`.

    `Rig()` passes aligned data of any size through untouched.
    """

    def __init__(
        self,
        transform: Optional[Transform] = None,
        rgb_wh: Sequence[int] = (0, 0),
        thermal_wh: Sequence[int] = (0, 0),
        crop: Sequence[float] = (0, 0, 0, 0),
        aligned_wh: Sequence[int] = (0, 0),
    ) -> None:
        self.transform = transform
        self.rgb_wh, self.thermal_wh, self.aligned_wh = _pair(rgb_wh), _pair(thermal_wh), _pair(aligned_wh)
        self.crop = np.array(crop, float)
        self._lookups: Dict[str, _Lookup] = {}

    @property
    def passes_through(self) -> bool:
        return self.transform is None

    def raw_wh(self, camera: str) -> Tuple[int, int]:
        return self.rgb_wh if camera == "rgb" else self.thermal_wh

    def aligned_size(self, raw_wh: Sequence[int]) -> Tuple[int, int]:
        """The aligned frame's width and height, for raw frames of the given size."""
        return _pair(raw_wh) if self.passes_through else self.aligned_wh

    def warp(self, image: np.ndarray, camera: str) -> np.ndarray:
        """One camera's raw frame in the aligned frame, at the same depth. Refuses any other size."""
        if self.passes_through:
            return image
        if image.shape[1::-1] != self.raw_wh(camera):
            sizes = image.shape[1::-1] + self.raw_wh(camera)
            raise InputError(
                "The {} frame is {}x{}, but the rig was registered with {}x{} frames.".format(camera, *sizes),
                "Record at the registered size, or register the cameras again at this one.",
            )
        if camera == "thermal" and self._only_crops():
            left, top, right, bottom = self.crop.astype(int)
            return np.ascontiguousarray(image[top:bottom, left:right])
        if camera not in self._lookups:
            self._lookups[camera] = self._lookup(camera)
        window, shrink, x, y = self._lookups[camera]
        image = image[window]
        if image.dtype.kind in "iu" and image.dtype.itemsize > 2:
            return self._resample(image.astype(np.float64), shrink, x, y).round().astype(image.dtype)
        return self._resample(image, shrink, x, y)

    @staticmethod
    def _resample(image: np.ndarray, shrink: int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if shrink > 1:
            size = image.shape[1] // shrink, image.shape[0] // shrink
            image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _only_crops(self) -> bool:
        return not (self.crop % 1).any() and tuple(self.crop[2:] - self.crop[:2]) == self.aligned_wh

    def _lookup(self, camera: str) -> _Lookup:
        width, height = self.aligned_wh
        raw = self._to_raw(grid(np.arange(width) + 0.5, np.arange(height) + 0.5), camera)
        density = min(np.linalg.norm(raw[height // 2, -1] - raw[height // 2, 0]) / max(width - 1, 1), 64)
        # Bilinear reading skips pixels once it steps by more than two, so average them first.
        shrink = max(1, int(density))
        flat, size = raw.reshape(-1, 2), np.array(self.raw_wh(camera))
        start = np.clip(flat.min(0) - shrink, 0, size - shrink).astype(int)
        cells = np.clip((flat.max(0) - start) // shrink + 2, 1, (size - start) // shrink).astype(int)
        stop = start + cells * shrink
        at = ((raw - start) / shrink - 0.5).astype(np.float32)
        window = slice(start[1], stop[1]), slice(start[0], stop[0])
        return _Lookup(window, shrink, at[..., 0].copy(), at[..., 1].copy())

    def _scale(self) -> np.ndarray:
        return (self.crop[2:] - self.crop[:2]) / self.aligned_wh

    # Boxes measure from a frame's corner, and transforms from its first pixel's centre: hence the halves.
    def _to_raw(self, points: np.ndarray, camera: str) -> np.ndarray:
        points = points * self._scale() + self.crop[:2]
        return self.transform.to_rgb(points - 0.5) + 0.5 if self.transform and camera == "rgb" else points

    def _from_raw(self, points: np.ndarray, camera: str) -> np.ndarray:
        if self.transform and camera == "rgb":
            points = self.transform.to_thermal(points - 0.5) + 0.5
        return (points - self.crop[:2]) / self._scale()

    def to_aligned(self, boxes: np.ndarray, camera: str) -> np.ndarray:
        """The upright boxes that enclose a camera's boxes in the aligned frame. Not clipped."""
        return boxes if self.passes_through else _enclosing(self._from_raw(_outlines(boxes), camera))

    def from_aligned(self, boxes: np.ndarray, camera: str) -> np.ndarray:
        """The upright boxes that enclose aligned boxes in a camera's raw frame. Not clipped."""
        return boxes if self.passes_through else _enclosing(self._to_raw(_outlines(boxes), camera))

    def to_dict(self) -> Dict[str, Any]:
        if self.transform is None:
            return {}
        sizes = {name: list(getattr(self, name)) for name in ("rgb_wh", "thermal_wh", "aligned_wh")}
        return dict(self.transform.to_dict(), crop=self.crop.tolist(), **sizes)

    @classmethod
    def from_dict(cls, values: Dict[str, Any]) -> "Rig":
        if not values:
            return cls()
        frames = [values[name] for name in ("rgb_wh", "thermal_wh", "crop", "aligned_wh")]
        return cls(Transform.from_dict(values), *frames)


def _outlines(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, None, :2] * (1 - _OUTLINE) + boxes[:, None, 2:] * _OUTLINE


def _enclosing(outlines: np.ndarray) -> np.ndarray:
    return np.concatenate([outlines.min(1), outlines.max(1)], axis=1).astype(np.float32)
