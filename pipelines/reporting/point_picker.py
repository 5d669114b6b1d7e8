"""The self-contained page on which the user clicks matching points."""

from collections.abc import Iterable

import numpy as np
from jinja2 import Environment, PackageLoader

from pipelines.registration.footage import Frames, resized
from pipelines.reporting.alignment import visible
from pipelines.reporting.drawing import encode
from pipelines.reporting.report import embedded

MAX_SIDE = 1920


def picker_page(ids: list[str], frames: Iterable[Frames], key: str) -> str:
    """`key` is the spec's key that the saved file goes under."""
    views, sizes = [], {}
    for pair_id, (rgb, thermal) in zip(ids, frames, strict=True):
        sizes = {"rgb_wh": rgb.shape[1::-1], "thermal_wh": thermal.shape[1::-1]}
        views.append({"id": pair_id, "rgb": _inline(rgb), "thermal": _inline(visible(thermal))})
    pages = Environment(loader=PackageLoader("pipelines.reporting"), autoescape=True)
    return pages.get_template("point_picker.html").render(views=views, sizes=sizes, key=key)


def _inline(image: np.ndarray) -> str:
    if (scale := MAX_SIDE / max(image.shape)) < 1:
        image = resized(image, [max(1, round(side * scale)) for side in image.shape[1::-1]])
    return embedded(encode(image, quality=85))
