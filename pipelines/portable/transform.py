"""Where one camera's pixels fall in the other's."""

from typing import Any, Dict, NamedTuple

import numpy as np

from .lens import Lens, lens_from_dict


def project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 3x3 matrix to (..., 2) points. Those past its horizon land far outside any frame."""
    moved = points.reshape(-1, 2).dot(homography[:, :2].T) + homography[:, 2]
    return (moved[:, :2] / np.maximum(moved[:, 2:], 1e-9)).reshape(points.shape)


def grid(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """The (len(ys), len(xs), 2) points at every x and y."""
    return np.stack(np.meshgrid(xs, ys), -1)


class Transform(NamedTuple):
    """A homography between the two cameras' straightened pixels, and the lenses on either side of it."""

    rgb_to_thermal: np.ndarray
    rgb_lens: Lens = Lens()
    thermal_lens: Lens = Lens()

    def to_thermal(self, points: np.ndarray) -> np.ndarray:
        return self.thermal_lens.bend(project(self.rgb_to_thermal, self.rgb_lens.straighten(points)))

    def to_rgb(self, points: np.ndarray) -> np.ndarray:
        thermal_to_rgb = np.linalg.inv(self.rgb_to_thermal)
        return self.rgb_lens.bend(project(thermal_to_rgb, self.thermal_lens.straighten(points)))

    def to_dict(self) -> Dict[str, Any]:
        return {
            "rgb_to_thermal": self.rgb_to_thermal.tolist(),
            "rgb_lens": self.rgb_lens.to_dict(),
            "thermal_lens": self.thermal_lens.to_dict(),
        }

    @classmethod
    def from_dict(cls, values: Dict[str, Any]) -> "Transform":
        lenses = lens_from_dict(values["rgb_lens"]), lens_from_dict(values["thermal_lens"])
        return cls(np.array(values["rgb_to_thermal"], float), *lenses)
