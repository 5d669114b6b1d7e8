"""The self-contained page on which the user clicks matching points."""

from collections.abc import Iterable

import numpy as np

from pipelines.registration.footage import Frames
from pipelines.reporting.alignment import visible
from pipelines.reporting.drawing import encode, fitted
from pipelines.reporting.pages import embedded, render

MAX_SIDE = 1920


def picker_page(ids: list[str], frames: Iterable[Frames], key: str) -> str:
    """`key` is the spec's key that the saved file goes under."""
    views, sizes = [], {}
    for pair_id, (rgb, thermal) in zip(ids, frames, strict=True):
        sizes = {"rgb_wh": rgb.shape[1::-1], "thermal_wh": thermal.shape[1::-1]}
        views.append({"id": pair_id, "rgb": _inline(rgb), "thermal": _inline(visible(thermal))})
    return render("point_picker.html", views=views, sizes=sizes, key=key)


def _inline(image: np.ndarray) -> str:
    if max(image.shape) > MAX_SIDE:
        image = fitted(image, (MAX_SIDE, MAX_SIDE))
    return embedded(encode(image, quality=85))
