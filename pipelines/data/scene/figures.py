"""People and cars, and where they stand."""

from typing import NamedTuple

import numpy as np

from pipelines.data.scene.canvas import THERMAL_WH, Shape, ellipse, rectangle, stroke
from pipelines.data.scene.street import FAR_KERB, FRONTAGE, NEAR_KERB

CLASSES = ("car", "person")
PAINTS = np.array(
    [(214, 48, 44), (40, 104, 214), (240, 240, 236), (244, 190, 40), (36, 162, 110), (236, 118, 36)]
)
TROUSERS = np.array([(38, 58, 120), (30, 32, 40), (206, 184, 136), (112, 52, 44)])
SKINS = np.array([(244, 204, 172), (214, 162, 118), (160, 108, 74), (116, 76, 54)])
TYRE, GLASS = (20, 20, 24), (44, 66, 88)
# Each hides about an eighth of all objects from one camera.
COLD_CAR_SHARE, UNLIT_PERSON_SHARE = 0.32, 0.42


class Figure(NamedTuple):
    name: str
    shapes: list[Shape]
    box: np.ndarray
    hidden_from: str | None


def _person(rng: np.random.Generator) -> list[Shape]:
    """Walking to the right, one unit tall, feet at the origin."""
    coat, trousers, skin = rng.choice(PAINTS), rng.choice(TROUSERS), rng.choice(SKINS)
    heat, stride, swing = rng.uniform(205, 228), rng.uniform(0.11, 0.18), rng.uniform(0.19, 0.22)
    shapes = []
    for side, shade in ((-1, 0.8), (1, 1.0)):
        knee, foot = (side * stride * 0.55 + 0.025, -0.25), (side * stride, -0.03)
        elbow, hand = (side * swing * 0.7 - 0.01, -0.63), (side * swing, -0.51)
        shapes += [
            Shape(stroke((side * 0.04, -0.52), knee, 0.115), trousers * shade, heat - 12),
            Shape(ellipse(*knee, 0.055, 0.055), trousers * shade, heat - 8),
            Shape(stroke(knee, foot, 0.095), trousers * shade, heat - 8),
            Shape(ellipse(foot[0] + 0.02, -0.028, 0.068, 0.028), TYRE, heat - 35),
            Shape(stroke((side * 0.06, -0.8), elbow, 0.08), coat * 0.85, heat),
            Shape(stroke(elbow, hand, 0.065), coat * 0.85, heat + 6),
            Shape(ellipse(*hand, 0.035, 0.038), skin, 245),
        ]
    torso = [(-0.06, -0.84), (0.06, -0.84), (0.11, -0.78), (0.105, -0.47), (-0.105, -0.47), (-0.11, -0.78)]
    return [
        *shapes,
        Shape(torso, coat, heat),
        Shape(ellipse(0, -0.92, 0.075, 0.08), (52, 36, 26), heat),
        Shape(ellipse(0.016, -0.895, 0.062, 0.068), skin, 252),
    ]


def _car(rng: np.random.Generator, headlights: bool) -> list[Shape]:
    """Facing right, one unit tall, wheels on the origin's line."""
    paint, heat = rng.choice(PAINTS), rng.uniform(165, 190)
    half, boot = rng.uniform(1.05, 1.25), rng.choice([0.04, 0.12, 0.36])
    back, front = -half + boot, half - 0.48
    cabin = [(back, -0.58), (back + 0.2, -0.96), (back + 0.32, -1), (front - 0.42, -1), (front, -0.58)]
    glass = [(back + 0.12, -0.62), (back + 0.28, -0.91), (front - 0.44, -0.91), (front - 0.15, -0.62)]
    nose = [(front, -0.61), (half - 0.08, -0.52), (half, -0.4), (half, -0.16)]
    pillar = (back + front) / 2 - 0.08
    shapes = [
        Shape(cabin, paint * 0.94, heat - 8),
        Shape(glass, GLASS, heat - 95),
        Shape(rectangle(pillar, -0.93, 0.06, 0.34), paint * 0.94, heat - 8),
        Shape([(-half, -0.16), (-half, -0.54), (-half + 0.05, -0.61), *nose], paint, heat),
        Shape([*nose, (front, -0.16)], None, heat + 32),
        Shape(rectangle(-half, -0.25, 2 * half, 0.09), paint * 0.6, heat + 20),
        Shape(rectangle(pillar + 0.02, -0.58, 0.015, 0.33), paint * 0.65, heat - 15),
        Shape(rectangle(half - 0.15, -0.47, 0.13, 0.09), (255, 246, 200), 235, headlights),
        Shape(rectangle(-half, -0.52, 0.09, 0.12), (255, 40, 30), heat + 20, headlights),
    ]
    for axle in (-half + 0.44, half - 0.46):
        shapes += [
            Shape(ellipse(axle, -0.2, 0.21, 0.2), TYRE, 238),
            Shape(ellipse(axle, -0.2, 0.11, 0.11), (196, 200, 206), heat - 20),
        ]
    return shapes


def _placed(rng: np.random.Generator, name: str, shapes: list[Shape], hidden_from: str | None) -> Figure:
    """Stand a figure anywhere in the thermal view, facing either way; nearer is larger."""
    if name == "car":
        ground = rng.uniform(FAR_KERB + 10, NEAR_KERB - 4)
        height = 0.17 * ground + rng.uniform(4, 10)
    else:
        ground = rng.uniform(FRONTAGE + 4, THERMAL_WH[1] - 3)
        height = 0.12 * ground + rng.uniform(42, 48)
    scale = np.array([rng.choice([-1, 1]), 1]) * height
    points = np.concatenate([shape.points for shape in shapes]) * scale
    low, high = points.min(0), points.max(0)
    offset = np.array([rng.uniform(2 - low[0], THERMAL_WH[0] - 2 - high[0]), ground])
    shapes = [shape._replace(points=np.asarray(shape.points) * scale + offset) for shape in shapes]
    return Figure(name, shapes, np.concatenate([low + offset, high + offset]), hidden_from)


def _crowds(box: np.ndarray, other: np.ndarray) -> bool:
    shared_wh = np.minimum(box[2:], other[2:]) - np.maximum(box[:2], other[:2])
    return bool(shared_wh[0] > -3 and shared_wh[1] > 5)


def passers_by(rng: np.random.Generator, night: bool) -> list[Figure]:
    """Three to six figures that barely overlap, farthest first."""
    count = int(rng.integers(3, 7))
    cars = rng.integers(1, min(count, 4))
    figures: list[Figure] = []
    for index in range(count):
        if index < cars:
            cold = rng.random() < COLD_CAR_SHARE
            wanted = "car", _car(rng, night and not cold), "thermal" if cold else None
        else:
            wanted = "person", _person(rng), "rgb" if night and rng.random() < UNLIT_PERSON_SHARE else None
        for _ in range(40):
            figure = _placed(rng, *wanted)
            if not any(_crowds(figure.box, other.box) for other in figures):
                figures.append(figure)
                break
    return sorted(figures, key=lambda figure: figure.box[3])
