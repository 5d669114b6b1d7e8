"""A picture of the world in colour and in heat. Coordinates are the thermal camera's pixels."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

THERMAL_WH = (320, 256)
MARGIN = 48  # Room for the RGB camera's wider view.
SCALE = 2
_SUBPIXEL_BITS = 4


class Shape(NamedTuple):
    """A polygon. A colour or heat of None hides it from that camera; one that `glows` needs no light."""

    points: ArrayLike
    colour: ArrayLike | None
    heat: float | None
    glows: bool = False


def rectangle(x: float, y: float, width: float, height: float) -> np.ndarray:
    return np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])


def ellipse(x: float, y: float, radius_x: float, radius_y: float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    return np.stack([x + radius_x * np.cos(angles), y + radius_y * np.sin(angles)], axis=1)


def stroke(start: ArrayLike, end: ArrayLike, width: float) -> np.ndarray:
    ends = np.array([start, end], float)
    dx, dy = ends[1] - ends[0]
    side = np.array([-dy, dx]) * width / 2 / np.hypot(dx, dy)
    return np.concatenate([ends + side, ends[::-1] - side])


@dataclass
class Canvas:
    rgb: np.ndarray
    thermal: np.ndarray

    @classmethod
    def blank(cls) -> Canvas:
        width, height = (SCALE * (side + 2 * MARGIN) for side in THERMAL_WH)
        return cls(np.zeros((height, width, 3), np.uint8), np.zeros((height, width), np.uint8))

    def copy(self) -> Canvas:
        return Canvas(self.rgb.copy(), self.thermal.copy())

    def paint(self, shapes: list[Shape], light: ArrayLike = 1) -> None:
        for shape in shapes:
            centres = (np.asarray(shape.points) + MARGIN) * SCALE - 0.5
            polygon = [np.rint(centres * 2**_SUBPIXEL_BITS).astype(np.int32)]
            if shape.colour is not None:
                colour = np.multiply(shape.colour, 1 if shape.glows else light).tolist()
                cv2.fillPoly(self.rgb, polygon, colour, cv2.LINE_AA, _SUBPIXEL_BITS)
            if shape.heat is not None:
                cv2.fillPoly(self.thermal, polygon, float(shape.heat), cv2.LINE_AA, _SUBPIXEL_BITS)
