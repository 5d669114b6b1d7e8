"""A generated, labelled street, filmed by two fixed cameras that differ in resolution and view."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pipelines import progress
from pipelines.data.scene.canvas import MARGIN, SCALE, THERMAL_WH, Canvas, Shape, ellipse
from pipelines.data.scene.figures import CLASSES, Figure, passers_by
from pipelines.data.scene.street import empty_street
from pipelines.files import write_bytes, write_json

RGB_WH = (512, 384)
RGB_TO_THERMAL = np.array([[0.742, -0.018, -21.0], [0.019, 0.738, -20.5], [1.2e-5, -0.8e-5, 1.0]])
"""The rig's true homography, between pixel centres."""

STREET_LIGHT = (0.86, 0.82, 0.74)
FAINT = 0.04


def _populated(street: Canvas, figures: list[Figure], night: bool) -> Canvas:
    """What a camera cannot see leaves only a trace, as faint as the sensor's noise."""
    seen, everything = street.copy(), street.copy()
    light = STREET_LIGHT if night else 1
    for figure in figures:
        left, _, right, ground = figure.box
        shadow = Shape(ellipse((left + right) / 2, ground - 1, (right - left) / 2, 2.5), (62, 62, 68), None)
        shapes = figure.shapes if night else [shadow, *figure.shapes]
        everything.paint(shapes, light)
        hidden: Any = {"rgb": {"colour": None}, "thermal": {"heat": None}, None: {}}[figure.hidden_from]
        seen.paint([shape._replace(**hidden) for shape in shapes], light)
    return Canvas(
        cv2.addWeighted(seen.rgb, 1 - FAINT, everything.rgb, FAINT, 0),
        cv2.addWeighted(seen.thermal, 1 - FAINT, everything.thermal, FAINT, 0),
    )


def _sensed(rng: np.random.Generator, view: np.ndarray, noise: int) -> np.ndarray:
    grain = rng.integers(0, 2 * noise + 1, view.shape, np.uint8)
    return cv2.addWeighted(view, rng.uniform(0.94, 1.04), grain, 1, -noise)


def _filmed(rng: np.random.Generator, world: Canvas, night: bool) -> tuple[np.ndarray, np.ndarray]:
    border = MARGIN * SCALE
    centre = border + (SCALE - 1) / 2
    rgb_to_world = np.array([[SCALE, 0, centre], [0, SCALE, centre], [0, 0, 1]]) @ RGB_TO_THERMAL
    rgb = cv2.warpPerspective(world.rgb, rgb_to_world, RGB_WH, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    thermal = cv2.resize(
        world.thermal[border:-border, border:-border], THERMAL_WH, interpolation=cv2.INTER_AREA
    )
    return _sensed(rng, rgb, 7 if night else 3), _sensed(rng, cv2.GaussianBlur(thermal, (0, 0), 0.7), 4)


def write_scene(folder: Path, pairs: int = 240, seed: int = 0) -> None:
    """Write rgb/, thermal/ and, last, annotations.json: COCO, with boxes in the thermal camera's pixels.

    Sequences of up to ten frames, each in another street, are by day and by night in turn.
    """
    rng = np.random.default_rng(seed)
    length = min(10, max(1, pairs // 6))
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for index in progress.track(range(pairs), "Drawing the scene"):
        sequence, frame = divmod(index, length)
        night = sequence % 2 == 1
        if frame == 0:
            street = empty_street(rng, night)
        figures = passers_by(rng, night)
        rgb, thermal = _filmed(rng, _populated(street, figures, night), night)
        name = f"street{sequence:03d}_{frame:02d}"
        bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
        write_bytes(folder / "rgb" / f"{name}.jpg", cv2.imencode(".jpg", bgr)[1].tobytes())
        write_bytes(folder / "thermal" / f"{name}.png", cv2.imencode(".png", thermal)[1].tobytes())
        images.append(
            {
                "id": index + 1,
                "file_name": f"{name}.png",
                "width": THERMAL_WH[0],
                "height": THERMAL_WH[1],
                "condition": "night" if night else "day",
                "sequence": f"street{sequence:03d}",
            }
        )
        for figure in figures:
            x, y, width, height = np.round([*figure.box[:2], *(figure.box[2:] - figure.box[:2])], 1).tolist()
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": index + 1,
                    "category_id": CLASSES.index(figure.name) + 1,
                    "bbox": [x, y, width, height],
                    "area": round(width * height, 2),
                    "iscrowd": 0,
                    "hidden_from": figure.hidden_from,
                }
            )
    categories = [{"id": index + 1, "name": name} for index, name in enumerate(CLASSES)]
    coco = {"images": images, "annotations": annotations, "categories": categories}
    write_json(folder / "annotations.json", coco, indent=False)
