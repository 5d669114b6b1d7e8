import json

import cv2
import numpy as np
import pytest

from pipelines.errors import InputError
from pipelines.registration.calibration import known_lens
from pipelines.spec.register import Calibration

MATRIX, TERMS = [[500.0, 0, 319.5], [0, 505, 239.5], [0, 0, 1]], [-0.3, 0.1, 0.001, 0.002, 0.01]
ROS = f"""image_width: 640
image_height: 480
camera_matrix:
  rows: 3
  cols: 3
  data: {np.ravel(MATRIX).tolist()}
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: {TERMS}
"""


def read(path, text=None, size_wh=(640, 480)):
    if text is not None:
        path.write_text(text, encoding="utf-8")
    return known_lens(Calibration(file=path), "thermal", size_wh).to_dict()


@pytest.mark.parametrize("form", ["yml", "xml", "json", "ros", "windows", "lists"])
def test_each_form_gives_the_same_lens(tmp_path, form):
    texts = {
        "ros": ROS,
        "windows": "\ufeff" + ROS.replace("\n", "\r\n"),
        "lists": json.dumps({"mtx": MATRIX, "dist": [TERMS]}),
    }
    path = tmp_path / f"lens.{form}"
    if form not in texts:
        storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
        storage.write("camera_matrix", np.array(MATRIX))
        storage.write("distortion_coefficients", np.array([TERMS]))
        storage.release()
    assert read(path, texts.get(form)) == {"camera_matrix": MATRIX, "dist_coeffs": [*TERMS, 0, 0, 0]}


def test_a_calibration_follows_a_scaled_frame(tmp_path):
    matrix = read(tmp_path / "lens.yaml", ROS, (320, 240))["camera_matrix"]
    assert matrix == [[250, 0, 159.5], [0, 252.5, 119.5], [0, 0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lens.yaml"),
        ("{ not a file", "cannot read"),
        ("[" * 100_000, "limit"),
        ("gain: 3", "no 3x3"),
        (ROS.replace("plumb_bob", "equidistant"), "fisheye"),
        (ROS.replace("480", "360"), "640x360"),
        (ROS.replace("319.5", "960"), "not the camera matrix"),
        (ROS.replace(", 0.002, 0.01", ""), "4, 5 or 8"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "lens.yaml", text)
