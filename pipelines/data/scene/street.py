"""The empty street: buildings, trees, lamps and road marks, with edges that both cameras see."""

import cv2
import numpy as np

from pipelines.data.scene.canvas import MARGIN, SCALE, THERMAL_WH, Canvas, Shape, ellipse, rectangle, stroke

FRONTAGE, FAR_KERB, NEAR_KERB = 116, 136, 230
LEFT, RIGHT, BOTTOM = -MARGIN, THERMAL_WH[0] + MARGIN, THERMAL_WH[1] + MARGIN
WALLS = np.array(
    [(176, 112, 92), (212, 196, 166), (150, 160, 172), (190, 160, 122), (134, 146, 132), (200, 172, 164)]
)
MOONLIGHT, LAMPLIGHT = np.array([0.2, 0.23, 0.34]), np.array([0.55, 0.44, 0.2])
LAMP_HEIGHT = 78


def _sky(night: bool) -> list[Shape]:
    zenith, horizon = ((6, 9, 26), (34, 38, 70)) if night else ((104, 160, 224), (214, 228, 240))
    tops = range(-MARGIN, FRONTAGE, 2)
    return [
        Shape(rectangle(LEFT, top, RIGHT - LEFT, 4), colour, heat, glows=True)
        for top, colour, heat in zip(
            tops, np.linspace(zenith, horizon, len(tops)), np.linspace(8, 45, len(tops)), strict=True
        )
    ]


def _building(rng: np.random.Generator, x: float, width: float, night: bool) -> list[Shape]:
    wall, heat, top = rng.choice(WALLS) * rng.uniform(0.9, 1.08), rng.uniform(68, 112), rng.uniform(-4, 58)
    shapes = [
        Shape(rectangle(x, top, width, FRONTAGE - top), wall, heat),
        Shape(rectangle(x + width - 3, top, 3, FRONTAGE - top), wall * 0.75, heat - 14),
        Shape(rectangle(x - 1.5, top - 3, width + 3, 4), wall * 0.6, heat + 22),
    ]
    columns, storey = int(width / rng.uniform(13, 19)), rng.uniform(17, 23)
    pitch = (width - 7) / columns
    for y in np.arange(top + 7, FRONTAGE - 38, storey):
        for column in range(columns):
            lit = night and rng.random() < 0.35
            left = x + 2 + (column + 0.2) * pitch
            glass = np.multiply((236, 196, 112) if lit else (62, 84, 110), rng.uniform(0.7, 1.05))
            shapes += [
                Shape(
                    rectangle(left, y, pitch * 0.6, storey * 0.55), glass, heat + (32 if lit else -30), lit
                ),
                Shape(
                    rectangle(left - 1, y + storey * 0.55, pitch * 0.6 + 2, 1.2), (226, 222, 214), heat + 15
                ),
            ]
    shop, open_late = width * rng.uniform(0.35, 0.5), night and rng.random() < 0.4
    display = (128, 112, 76) if open_late else (84, 106, 122)
    return [
        *shapes,
        Shape(rectangle(x + 6, FRONTAGE - 21, shop, 16), display, heat - 26, open_late),
        Shape(rectangle(x + 4, FRONTAGE - 25, shop + 4, 4), rng.choice(WALLS) * 0.65, heat + 18),
        Shape(rectangle(x + width - 19, FRONTAGE - 22, 11, 22), wall * 0.45, heat + 20),
    ]


def _tree(rng: np.random.Generator, x: float) -> list[Shape]:
    shapes = [Shape(rectangle(x - 1.5, FRONTAGE - 30, 3, 36), (84, 62, 44), 105)]
    for shade in np.linspace(0.65, 1.15, 14):
        leaves = ellipse(x + rng.uniform(-10, 10), FRONTAGE - rng.uniform(28, 54), *rng.uniform(6, 10, 2))
        shapes.append(Shape(leaves, np.multiply((78, 126, 66), shade), 30 + 32 * shade))
    return shapes


def _lamp(x: float, night: bool) -> list[Shape]:
    top, iron = FAR_KERB - LAMP_HEIGHT, (52, 56, 62)
    return [
        Shape(rectangle(x - 1, top, 2, LAMP_HEIGHT - 4), iron, 135),
        Shape(stroke((x, top + 1), (x + 10, top - 2), 1.8), iron, 135),
        Shape(ellipse(x + 12, top - 1, 4.5, 2), (255, 244, 200), 200 if night else 130, night),
    ]


def _ground(rng: np.random.Generator) -> list[Shape]:
    paving, asphalt = np.multiply((176, 172, 164), rng.uniform(0.85, 1.05)), rng.uniform(88, 112)
    heat, vanishing_x, white = rng.uniform(72, 92), rng.uniform(60, 260), (222, 222, 214)

    def band(top: float, bottom: float) -> np.ndarray:
        return rectangle(LEFT, top, RIGHT - LEFT, bottom - top)

    def across(x: float, width: float, top: float, bottom: float) -> list[tuple[float, float]]:
        """A strip on the ground that widens towards the camera."""
        corners = (x, top), (x + width, top), (x + width, bottom), (x, bottom)
        return [(vanishing_x + (u - vanishing_x) * (y + 120) / (FRONTAGE + 120), y) for u, y in corners]

    shapes = [Shape(band(FRONTAGE, BOTTOM), paving, heat - 18)]
    for x in np.arange(LEFT, RIGHT, rng.uniform(14, 22)):
        shapes.append(Shape(across(x, 0.4, FRONTAGE, BOTTOM), paving * 0.84, heat - 28))
    shapes.append(Shape(band(FAR_KERB, NEAR_KERB), (asphalt, asphalt + 2, asphalt + 8), heat))
    shapes += [Shape(band(y - 1.5, y + 1.5), paving * 1.18, heat + 26) for y in (FAR_KERB, NEAR_KERB)]
    crossing, middle = rng.uniform(-60, 340), rng.uniform(174, 186)
    for x in np.arange(LEFT + rng.uniform(0, 30), RIGHT, rng.uniform(30, 42)):
        if not crossing - 22 < x < crossing + 40:
            shapes.append(Shape(across(x, 16, middle, middle + 2.5), white, heat - 34))
    for y in range(FAR_KERB + 6, NEAR_KERB - 6, 12):
        shapes.append(Shape(across(crossing, 34, y, y + 5), np.multiply(white, 0.85), heat - 26))
    cover = ellipse(rng.uniform(0, THERMAL_WH[0]), rng.uniform(195, 220), 9, 3)
    return [*shapes, Shape(cover, (68, 66, 66), heat + 28)]


def _night_light(lamps: np.ndarray, size_hw: tuple[int, ...]) -> np.ndarray:
    y, x = (np.arange(side) / SCALE - MARGIN for side in size_hw)
    pools = np.outer(
        np.exp(-(((y - FAR_KERB) / 52) ** 2)), np.exp(-(((x[:, None] - lamps - 12) / 34) ** 2)).sum(1)
    )
    return MOONLIGHT.astype(np.float32) + pools[..., None].astype(np.float32) * LAMPLIGHT.astype(np.float32)


def empty_street(rng: np.random.Generator, night: bool) -> Canvas:
    shapes, x = _sky(night), float(LEFT)
    while x < RIGHT:
        width = rng.uniform(48, 92)
        shapes += _building(rng, x, width, night)
        x += width + rng.choice([0, 0, 10])
    shapes += _ground(rng)
    for x in rng.uniform(LEFT, RIGHT, rng.integers(2, 5)):
        shapes += _tree(rng, x)
    lamps = np.arange(rng.uniform(-20, 70), RIGHT, rng.uniform(120, 170))
    for x in lamps:
        shapes += _lamp(x, night)
    canvas = Canvas.blank()
    canvas.paint(shapes)
    if night:
        glow = Canvas.blank()
        glow.paint([shape if shape.glows else shape._replace(colour=(0, 0, 0)) for shape in shapes])
        lit = cv2.convertScaleAbs(canvas.rgb * _night_light(lamps, canvas.thermal.shape))
        canvas.rgb = cv2.addWeighted(np.maximum(lit, glow.rgb), 1, cv2.blur(glow.rgb, (21, 21)), 0.25, 0)
    return canvas
