from collections import Counter

import cv2
import numpy as np

from pipelines.data.scene import RGB_TO_THERMAL, THERMAL_WH, write_scene
from pipelines.files import file_digest, read_json


def digests(folder):
    return {path.relative_to(folder): file_digest(path) for path in folder.rglob("*.*")}


def test_the_seed_decides_every_byte(tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        write_scene(tmp_path / name, pairs=3, seed=seed)
    assert len(digests(tmp_path / "a")) == 7
    assert digests(tmp_path / "a") == digests(tmp_path / "b") != digests(tmp_path / "c")


def test_boxes_are_whole_and_large_enough_for_a_tiny_network(scene):
    coco = read_json(scene / "annotations.json")
    boxes = np.array([row["bbox"] for row in coco["annotations"]])
    assert boxes[:, :2].min() >= 0 and (boxes[:, :2] + boxes[:, 2:] <= THERMAL_WH).all()
    assert boxes[:, 2:].min() >= 24
    assert set(Counter(row["image_id"] for row in coco["annotations"]).values()) == {3, 4, 5, 6}
    assert Counter(image["condition"] for image in coco["images"]) == {"day": 30, "night": 30}


def test_each_camera_misses_what_the_other_sees_through_the_true_homography(scene):
    coco = read_json(scene / "annotations.json")
    hidden = Counter(row["hidden_from"] for row in coco["annotations"])
    assert all(0.07 < hidden[camera] / hidden.total() < 0.18 for camera in ("rgb", "thermal"))
    for row in coco["annotations"]:
        image = coco["images"][row["image_id"] - 1]
        x, y, width, height = row["bbox"]
        body = round(y + height * (0.35 if row["category_id"] == 2 else 0.55)), round(x + width / 2)
        heat = cv2.imread(str(scene / "thermal" / image["file_name"]), cv2.IMREAD_GRAYSCALE)[body]
        assert (heat < 138) == (row["hidden_from"] == "thermal")
        if image["condition"] == "night" and body[0] > 140:
            rgb = cv2.imread(str((scene / "rgb" / image["file_name"]).with_suffix(".jpg")))
            brightness = cv2.warpPerspective(rgb, RGB_TO_THERMAL, THERMAL_WH)[body].max()
            assert brightness > 70 or row["hidden_from"] == "rgb"
