"""A camera's known lens, from the spec or from a calibration file."""

from pathlib import Path

import cv2
import numpy as np

from pipelines.errors import InputError
from pipelines.files import read_text
from pipelines.portable.lens import CalibratedLens
from pipelines.spec.register import Calibration

MATRIX_KEYS = ("camera_matrix", "cameraMatrix", "K", "mtx")
COEFFICIENT_KEYS = ("distortion_coefficients", "dist_coeffs", "distCoeffs", "dist_coeff", "D", "dist")
# OpenCV's parser recurses without a limit.
MAX_NODES = 2000
_REMEDY = "Give what cv2.calibrateCamera returned for this camera, as camera_matrix and dist_coeffs."


def known_lens(given: Calibration | None, camera: str, frame_wh: tuple[int, int]) -> CalibratedLens | None:
    if given is None:
        return None
    where = given.file or f"register.{camera}_calibration"
    if given.file:
        matrix, coefficients = _read(given.file, frame_wh)
    else:
        matrix, coefficients = np.array(given.camera_matrix), np.array(given.dist_coeffs)
    if (
        len(coefficients) not in (4, 5, 8, 12, 14)
        or coefficients[8:].any()
        or not np.isfinite(coefficients).all()
    ):
        raise InputError(
            f"{where}: needs 4, 5 or 8 distortion coefficients (no prism or tilt terms).", _REMEDY
        )
    focal, centre = matrix.diagonal()[:2], matrix[:2, 2]
    if not (
        np.isfinite(matrix).all() and (focal > 1).all() and (centre > 0).all() and (centre < frame_wh).all()
    ):
        size = "{}x{}".format(*frame_wh)
        raise InputError(f"{where}: is not the camera matrix of a {size} {camera} frame.", _REMEDY)
    if np.abs(coefficients).max() > 1e4:
        raise InputError(f"{where}: the distortion coefficients are too large for a lens.", _REMEDY)
    return CalibratedLens(matrix, coefficients.tolist())


def _read(path: Path, frame_wh: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    text = read_text(path, limit_mib=4).lstrip()
    if sum(text.count(mark) for mark in ("[", "{", "<", ":", "- ")) > MAX_NODES:
        raise InputError(f"{path}: holds more than the limit of {MAX_NODES} entries.", _REMEDY)
    try:
        # ROS leaves out the line by which OpenCV knows YAML.
        text = text if text.startswith(("%", "<", "{")) else f"%YAML:1.0\n{text}"
        storage = cv2.FileStorage(text + "\n", cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        matrix, coefficients, width, height = (
            np.array(next(filter(None, (_numbers(storage.getNode(key)) for key in keys)), []))
            for keys in (MATRIX_KEYS, COEFFICIENT_KEYS, ["image_width"], ["image_height"])
        )
        fisheye = any(_numbers(storage.getNode("fisheye_model")))
        fisheye |= storage.getNode("distortion_model").string() in ("equidistant", "fisheye")
    except cv2.error, SystemError, ValueError:
        raise InputError(f"{path}: OpenCV cannot read it as a calibration.", _REMEDY) from None
    if fisheye:
        raise InputError(f"{path}: is a fisheye calibration, which is not supported.", _REMEDY)
    if matrix.size != 9 or not coefficients.size:
        raise InputError(f"{path}: has no 3x3 camera_matrix with distortion_coefficients.", _REMEDY)
    matrix = matrix.reshape(3, 3)
    if width.size == height.size == 1:
        scale = np.divide(frame_wh, np.maximum([width[0], height[0]], 1))
        if abs(scale[0] / scale[1] - 1) > 0.01:
            raise InputError(
                f"{path}: was made for {width[0]:.0f}x{height[0]:.0f} frames, and these are"
                f" {frame_wh[0]}x{frame_wh[1]}.",
                "Calibrate the camera in the mode that it records in.",
            )
        matrix[:2] *= scale[:, None]
        matrix[:2, 2] += (scale - 1) / 2
    return matrix, coefficients


def _numbers(node: cv2.FileNode, depth: int = 3) -> list[float]:
    if node.isInt() or node.isReal():
        return [node.real()]
    if depth and node.isMap():
        return _numbers(node.getNode("data"), depth - 1)
    if depth and node.isSeq():
        return [each for i in range(min(node.size(), 16)) for each in _numbers(node.at(i), depth - 1)]
    return []
