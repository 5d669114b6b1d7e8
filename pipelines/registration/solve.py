"""The transform that makes the cells' matches likeliest.

No cell is made to pick one shift: a faint one, or one on a straight edge, gives what evidence it has.
"""

from dataclasses import dataclass

import numpy as np

from pipelines.portable.lens import Lens, RadialLens
from pipelines.portable.transform import Transform, project
from pipelines.registration.footage import Camera, Footage
from pipelines.registration.patches import Matches

# Terms 0 to 3 are a similarity; then stretch, shear, two of perspective, and each camera's radial term.
PLAIN = tuple(range(8))
RGB_K, THERMAL_K = 8, 9
# What two cameras side by side usually show. It steadies a fit to one scene, and yields to evidence.
USUAL = np.array([np.inf] * 4 + [0.003, 0.003, 0.015, 0.015, 0.03, 0.05])
PRIOR = 3.0
# Log odds per standard deviation of a cell's scores, and the odds that a cell shows nothing of the rig.
SHARPNESS, STRAYS = 3.0, 0.1


@dataclass(frozen=True)
class Family:
    """Transforms as ten terms, in units of each frame's half diagonal. Known lenses are held fixed."""

    footage: Footage
    rgb_lens: Lens | None = None
    thermal_lens: Lens | None = None

    def transform(self, terms: np.ndarray) -> Transform:
        a, b, x, y, stretch, shear, p, q, rgb_k, thermal_k = terms
        rgb, thermal = self.footage.rgb, self.footage.thermal
        matrix = np.array([[1 + stretch, shear, 0], [shear, 1 - stretch, 0], [p, q, 1]])
        matrix = _from_unit(thermal) @ matrix @ [[a, -b, x], [b, a, y], [0, 0, 1]] @ _to_unit(rgb)
        return Transform(
            matrix, self.rgb_lens or _lens(rgb_k, rgb), self.thermal_lens or _lens(thermal_k, thermal)
        )

    def terms(self, transform: Transform) -> np.ndarray:
        """The terms, with no radial ones, that come nearest to a transform."""
        rgb, thermal = transform.to_rgb(self.footage.probes), self.footage.probes
        start = project(_to_unit(self.footage.rgb), rgb) @ [1, 1j]
        end = project(_to_unit(self.footage.thermal), thermal) @ [1, 1j]
        turn, shift = np.linalg.lstsq(np.stack([start, np.ones_like(start)], 1), end, rcond=None)[0]
        terms = np.array([turn.real, turn.imag, shift.real, shift.imag, 0, 0, 0, 0, 0, 0])
        for _ in range(2):
            error = thermal - self.transform(terms).to_thermal(rgb)
            slopes = self.slopes(terms, PLAIN, rgb).reshape(-1, 8)
            terms[:8] += np.linalg.lstsq(slopes, error.ravel(), rcond=None)[0]
        return terms

    def slopes(self, terms: np.ndarray, free: tuple[int, ...], rgb: np.ndarray) -> np.ndarray:
        """(points, 2, free): how far each RGB point moves in the thermal frame per unit of each term."""
        here = self.transform(terms).to_thermal(rgb)
        nudged = [self.transform(terms + 1e-5 * np.eye(10)[term]).to_thermal(rgb) for term in free]
        return (np.stack(nudged, -1) - here[..., None]) / 1e-5


def _from_unit(camera: Camera) -> np.ndarray:
    (x, y), radius = camera.centre, camera.radius
    return np.array([[radius, 0, x], [0, radius, y], [0, 0, 1]])


def _to_unit(camera: Camera) -> np.ndarray:
    return np.linalg.inv(_from_unit(camera))


def _lens(k: float, camera: Camera) -> Lens:
    return RadialLens(k, list(camera.centre), camera.radius) if k else Lens()


class Evidence:
    """Each cell's odds for each shift."""

    def __init__(self, matches: Matches) -> None:
        use = matches.seen > 0.5
        scores = matches.scores[use]
        self.rgb, self.thermal, self.pixel = matches.rgb[use], matches.thermal[use], matches.pixel
        self.shifts = np.arange(-matches.reach, matches.reach + 1)
        spread = scores.std(axis=(1, 2), keepdims=True)
        spread = np.hypot(spread, np.sqrt((spread**2).sum() / max(len(spread), 1))) + 1e-6
        odds = np.exp(SHARPNESS * (scores - scores.max(axis=(1, 2), keepdims=True)) / spread)
        self.odds = odds / odds.mean(axis=(1, 2), keepdims=True)

    def moments(self, transform: Transform, blur: float) -> np.ndarray:
        """(cells, 3, 3): sums of odds times dy**i * dx**j, in a Gaussian window on the transform's shift."""
        shift = (transform.to_thermal(self.rgb) - self.thermal) / self.pixel
        away = (self.shifts - shift[..., None]).clip(-8 * blur, 8 * blur).astype(np.float32)
        window = np.exp(-0.5 * (away / blur) ** 2) / np.float32(np.sqrt(2 * np.pi) * blur)
        powers = np.stack([window, window * away, window * away * away], -1)
        return powers[:, 1].swapaxes(1, 2) @ self.odds @ powers[:, 0]

    def support(self, transform: Transform) -> np.ndarray:
        """Each cell's log odds for the transform against chance, if half of all cells are strays."""
        return np.log((self.moments(transform, 1.0)[:, 0, 0] + 1) / 2)

    def pull(self, transform: Transform, blur: float) -> tuple[np.ndarray, np.ndarray]:
        """The gradient (cells, 2) of the log odds in working pixels, and its curvature (cells, 2, 2)."""
        moments = self.moments(transform, blur).astype(float)
        mass = moments[:, 0, 0] + 1e-12
        moments /= mass[:, None, None]
        mean = moments[:, [0, 1], [1, 0]]
        spread = moments[:, [[0, 1], [1, 2]], [[2, 1], [1, 0]]] - mean[:, :, None] * mean[:, None]
        values, axes = np.linalg.eigh(np.eye(2) - spread / blur**2)
        curvature = (axes * values.clip(0.1)[:, None]) @ axes.swapaxes(1, 2)
        weight = mass / (mass + STRAYS) / blur**2
        return weight[:, None] * mean, weight[:, None, None] * curvature


def solve(
    family: Family, evidence: Evidence, terms: np.ndarray, free: tuple[int, ...], blurs: tuple[float, ...]
) -> np.ndarray:
    """Climb from `terms` by a Newton step at each blur, in working pixels. Terms not `free` become zero."""
    index = list(free)
    terms = np.where(np.isin(np.arange(10), index), terms, 0)
    if len(evidence.rgb) < 8:
        return terms
    slopes = family.slopes(terms, free, evidence.rgb) / evidence.pixel[:, None]
    flat = slopes.reshape(-1, len(free))
    for blur in blurs:
        gradient, curvature = evidence.pull(family.transform(terms), blur)
        prior = PRIOR / (USUAL[index] ** 2 + terms[index] ** 2 / 4) + 1e-3
        normal = flat.T @ (curvature @ slopes).reshape(flat.shape) + np.diag(prior)
        step = np.linalg.solve(normal, flat.T @ gradient.ravel() - (prior - 1e-3) * terms[index])
        terms[index] += step / max(1, np.abs(flat @ step).mean() / blur)
        terms[4:] = terms[4:].clip(-0.3, 0.3)
    return terms
