"""Transforms that the user gives, as a homography or as matching points."""

from pathlib import Path

import cv2
import numpy as np
from pydantic import ValidationError

from pipelines.errors import InputError
from pipelines.files import read_json
from pipelines.portable.lens import Lens
from pipelines.portable.transform import Transform
from pipelines.spec.register import GivenTransform

Size = tuple[int, int]
# A point that misses the fit by this share of the thermal frame's width is a wrong click.
WRONG_CLICK = 0.03
_SPREAD = "Pick at least four points, spread towards the frame's corners, with no three in a line."


def given_transform(
    given: GivenTransform, sizes: tuple[Size, Size], lenses: tuple[Lens, Lens]
) -> Transform | None:
    """`sizes` and `lenses` are the RGB camera's, then the thermal camera's."""
    if given.homography:
        where, matrix = "register.homography", np.array(given.homography)
    elif given.points_file:
        where = str(given.points_file)
        matrix = _through(_saved_points(given.points_file, sizes), where, sizes, lenses)
    elif given.points:
        where = "register.points"
        matrix = _through(np.array(given.points), where, sizes, lenses)
    else:
        return None
    # Any multiple of a homography is the same one; `project` wants what is in view at positive depth.
    depth = matrix[2] @ [sizes[0][0] / 2, sizes[0][1] / 2, 1]
    if not depth or not np.linalg.cond(matrix) < 1e12:
        raise InputError(f"{where}: the transform cannot be inverted.", "It must map RGB to thermal pixels.")
    return Transform(matrix / depth, *lenses)


def _saved_points(path: Path, sizes: tuple[Size, Size]) -> np.ndarray:
    saved = read_json(path, limit_mib=1)
    saved = saved if isinstance(saved, dict) else {"points": saved}
    try:
        points = GivenTransform.model_validate({"points": saved.get("points") or []}).points
    except ValidationError:
        raise InputError(
            f"{path}: needs `points`, four or more rows of [rgb_x, rgb_y, thermal_x, thermal_y].",
            "Save it again from the point-picking page.",
        ) from None
    for camera, size in zip(("rgb", "thermal"), sizes, strict=True):
        if saved.get(f"{camera}_wh", list(size)) != list(size):
            raise InputError(
                f"{path}: the points were not picked on {size[0]}x{size[1]} {camera} frames.",
                "Pick points on this data.",
            )
    return np.array(points)


def _through(
    points: np.ndarray, where: str, sizes: tuple[Size, Size], lenses: tuple[Lens, Lens]
) -> np.ndarray:
    raw = points[:, :2], points[:, 2:]
    for camera, places, size in zip(("RGB", "thermal"), raw, sizes, strict=True):
        outside = np.flatnonzero(((places < -1) | (places > size)).any(axis=1))
        if len(outside):
            raise InputError(
                f"{where}: point {outside[0] + 1} is outside the {size[0]}x{size[1]} {camera} frame.",
                "Write each as [rgb_x, rgb_y, thermal_x, thermal_y], in pixels.",
            )
        # Without any one point, the rest must still span an area.
        rests = (np.delete(places, index, axis=0) for index in range(min(len(places), 50)))
        if min(np.linalg.eigvalsh(np.cov(rest.T))[0] for rest in rests) < (0.005 * size[0]) ** 2:
            raise InputError(f"{where}: the {camera} points lie nearly in a line.", _SPREAD)
    rgb, thermal = (lens.straighten(places) for lens, places in zip(lenses, raw, strict=True))
    matrix, _ = cv2.findHomography(rgb, thermal)
    depths = np.zeros(1) if matrix is None else rgb @ matrix[2, :2] + matrix[2, 2]
    if depths.min() * depths.max() <= 0:
        raise InputError(
            f"{where}: no view of one scene matches these points.", "Check their order. " + _SPREAD
        )
    matrix = matrix * np.sign(depths[0])
    misses = np.linalg.norm(Transform(matrix, *lenses).to_thermal(raw[0]) - raw[1], axis=1)
    if misses.max() > WRONG_CLICK * sizes[1][0]:
        raise InputError(
            f"{where}: the points disagree; point {misses.argmax() + 1} is worst, by {misses.max():.0f} px.",
            "Check that each marks the same spot in both cameras.",
        )
    return matrix
