"""Lens models. `straighten` takes raw pixels to a pinhole camera's; `bend` takes them back.

Points are (..., 2) arrays of x, y, with a pixel's centre at whole numbers, as in OpenCV.
"""

from typing import Any, Dict, Optional, Sequence, Tuple

import numpy as np


class Lens:
    """No distortion."""

    def straighten(self, points: np.ndarray) -> np.ndarray:
        return points

    def bend(self, points: np.ndarray) -> np.ndarray:
        return points

    def to_dict(self) -> Optional[Dict[str, Any]]:
        return None


class RadialLens(Lens):
    """The one-term division model: a point `radius` from the centre is drawn `1 + k` times as far out."""

    def __init__(self, k: float, centre: Sequence[float], radius: float) -> None:
        self.k, self.centre, self.radius = float(k), np.array(centre, float), float(radius)

    def _polar(self, points: np.ndarray) -> Tuple[np.ndarray, np.ndarray]:
        offset = points - self.centre
        return offset, (offset[..., :1] ** 2 + offset[..., 1:] ** 2) * (self.k / self.radius**2)

    def straighten(self, points: np.ndarray) -> np.ndarray:
        offset, term = self._polar(points)
        # The limits keep points far outside the frame from folding back into it.
        return self.centre + offset / (1 + np.clip(term, -0.9, 1))

    def bend(self, points: np.ndarray) -> np.ndarray:
        offset, term = self._polar(points)
        return self.centre + offset * (2 / (1 + np.sqrt(np.maximum(1 - 4 * term, 0))))

    def to_dict(self) -> Dict[str, Any]:
        return {"k": self.k, "centre": self.centre.tolist(), "radius": self.radius}


class CalibratedLens(Lens):
    """OpenCV's model: k1, k2, p1, p2 and optionally k3 to k6.

    OpenCV's own functions for it differ between the releases that bundles run on.
    """

    def __init__(self, camera_matrix: Any, dist_coeffs: Sequence[float]) -> None:
        self.camera_matrix = np.array(camera_matrix, float)
        self.dist_coeffs = ([float(each) for each in dist_coeffs] + [0.0] * 8)[:8]
        self._focal, self._centre = self.camera_matrix.diagonal()[:2], self.camera_matrix[:2, 2]
        # The polynomial turns back at some radius; beyond it, the distortion there is held.
        radii = np.linspace(0, 4, 4001)
        bent = radii * self._radial(radii**2)
        end = 1 + int(np.argmin(np.append(np.diff(bent) > 0, False)))
        self._radii, self._bent = radii[1:end], bent[1:end]

    def _radial(self, r2: np.ndarray) -> np.ndarray:
        k1, k2, _, _, k3, k4, k5, k6 = self.dist_coeffs
        return (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))

    def _tangential(self, rays: np.ndarray) -> np.ndarray:
        p1, p2 = self.dist_coeffs[2:4]
        x, y = np.clip(rays[..., 0], -4, 4), np.clip(rays[..., 1], -4, 4)
        r2 = x * x + y * y
        return np.stack([2 * p1 * x * y + p2 * (r2 + 2 * x * x), 2 * p2 * x * y + p1 * (r2 + 2 * y * y)], -1)

    def bend(self, points: np.ndarray) -> np.ndarray:
        rays = (points - self._centre) / self._focal
        r2 = np.minimum(rays[..., :1] ** 2 + rays[..., 1:] ** 2, self._radii[-1] ** 2)
        return (rays * self._radial(r2) + self._tangential(rays)) * self._focal + self._centre

    def straighten(self, points: np.ndarray) -> np.ndarray:
        seen = (points - self._centre) / self._focal
        rays = np.zeros_like(seen)
        for _ in range(4 if any(self.dist_coeffs[2:4]) else 1):
            rays = seen - self._tangential(rays)
            radius = np.hypot(rays[..., :1], rays[..., 1:])
            rays = rays * np.interp(radius, self._bent, self._radii / self._bent)
        return rays * self._focal + self._centre

    def to_dict(self) -> Dict[str, Any]:
        return {"camera_matrix": self.camera_matrix.tolist(), "dist_coeffs": self.dist_coeffs}


def lens_from_dict(values: Optional[Dict[str, Any]]) -> Lens:
    if not values:
        return Lens()
    return RadialLens(**values) if "k" in values else CalibratedLens(**values)
