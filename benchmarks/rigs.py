"""Simulated camera rigs, made from aligned gray pairs."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from pipelines.portable.lens import CalibratedLens, Lens
from pipelines.portable.transform import Transform, grid
from pipelines.registration.footage import Frames

Mapping = Callable[[np.ndarray], np.ndarray]


@dataclass
class SimulatedRig:
    """`view` takes the simulated cameras' pixels to the source pair's; its RGB side is a new camera."""

    view: Transform
    rgb_wh: np.ndarray
    source_wh: np.ndarray
    thermal_wh: np.ndarray

    @classmethod
    def draw(
        cls,
        random: np.random.Generator,
        source_wh: tuple[int, int],
        radial: float = 0,
        thermal_width: int | None = None,
    ) -> SimulatedRig:
        """1.1 to 2.5 times the density, 0.8 to 1.5 times the view, ±5°, ±10% shift, ±2% perspective."""
        size = np.array(source_wh)
        density, view = random.uniform(1.1, 2.5), random.uniform(0.8, 1.5)
        rgb_wh = (size * density * view).round().astype(int)
        turn = cv2.getRotationMatrix2D((0, 0), random.uniform(-5, 5), 1 / density)
        tilt = random.uniform(-0.02, 0.02, 2) / (rgb_wh / 2)
        centre = (size - 1) / 2 + random.uniform(-0.1, 0.1, 2) * size
        matrix = _shift(centre) @ np.vstack([turn, [*tilt, 1]]) @ _shift(-(rgb_wh - 1) / 2)
        lenses = [Lens(), Lens()]
        if radial:
            camera = random.integers(2)
            lenses[camera] = _lens(float(random.choice([-radial, radial])), (rgb_wh, size)[camera])
        thermal_wh = (size * (thermal_width or size[0]) / size[0]).round().astype(int)
        return cls(Transform(matrix, *lenses), rgb_wh, size, thermal_wh)

    def record(self, pairs: list[Frames]) -> list[Frames]:
        """What the rig sees of each pair. Beyond a pair's edges the world is mirrored."""
        rgb_table = _table(self.view._replace(thermal_lens=Lens()).to_thermal, self.rgb_wh)
        thermal_table = _table(self.view.thermal_lens.straighten, self.source_wh)
        bent = self.view.thermal_lens.to_dict() is not None
        recorded = []
        for rgb, thermal in pairs:
            thermal = _read(thermal, thermal_table) if bent else thermal
            thermal = cv2.resize(thermal, tuple(self.thermal_wh.tolist()), interpolation=cv2.INTER_AREA)
            recorded.append((_read(rgb, rgb_table), thermal))
        return recorded

    def error(self, found: Transform, source: Transform) -> float:
        """Mean distance over the overlap, in thermal pixels. `source` is how the pairs were off already."""
        steps = (np.arange(40) + 0.5) / 40
        scene = self.view.thermal_lens.straighten(grid(steps, steps).reshape(-1, 2) * self.source_wh - 0.5)
        rgb = self.view._replace(thermal_lens=Lens()).to_rgb(source.to_rgb(scene))
        thermal = grid(steps, steps).reshape(-1, 2) * self.thermal_wh - 0.5
        seen = ((rgb >= 0) & (rgb <= self.rgb_wh - 1)).all(axis=1)
        return float(np.linalg.norm(found.to_thermal(rgb[seen]) - thermal[seen], axis=1).mean())


def _shift(xy: np.ndarray) -> np.ndarray:
    return np.array([[1, 0, xy[0]], [0, 1, xy[1]], [0, 0, 1]])


def _lens(k1: float, size_wh: np.ndarray) -> Lens:
    """OpenCV's polynomial model, which is not the one that the estimator fits."""
    focal, (x, y) = np.hypot(*size_wh) / 2, (size_wh - 1) / 2
    return CalibratedLens([[focal, 0, x], [0, focal, y], [0, 0, 1]], [k1, 0, 0, 0])


def _table(mapping: Mapping, size_wh: np.ndarray, step: int = 8) -> np.ndarray:
    """The mapping is smooth, so it is computed at every `step`th pixel and interpolated."""
    coarse = mapping(grid(*(np.arange(-step, side + 2 * step, step) + (step - 1) / 2 for side in size_wh)))
    table = cv2.resize(coarse.astype(np.float32), None, fx=step, fy=step)
    return np.ascontiguousarray(table[step : step + size_wh[1], step : step + size_wh[0]])


def _read(image: np.ndarray, table: np.ndarray) -> np.ndarray:
    return cv2.remap(image, table, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT_101)


def noisy(image: np.ndarray, random: np.random.Generator, sigma: float = 3) -> np.ndarray:
    return (image + sigma * random.standard_normal(image.shape, np.float32)).clip(0, 255).astype(np.uint8)


def with_bars(image: np.ndarray, axis: int) -> np.ndarray:
    """Black over a tenth of the frame on two opposite sides."""
    barred = image.copy()
    lines = barred.swapaxes(0, axis)
    lines[: len(lines) // 10] = lines[-(len(lines) // 10) :] = 0
    return barred


def stamped(image: np.ndarray, second: int) -> np.ndarray:
    scale, text = image.shape[1] / 640, f"2021-08-05 17:10:{second:02d} CAM1"
    place = round(12 * scale), round(36 * scale)
    return cv2.putText(image.copy(), text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, (255,), round(2 * scale))
