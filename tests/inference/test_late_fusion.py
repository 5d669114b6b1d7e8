from pathlib import Path

import numpy as np
import pytest

from pipelines.errors import InputError
from pipelines.inference.late_fusion import fuse_models, merge
from pipelines.inference.model import Model
from pipelines.inference.predictor import Predictor
from pipelines.portable.boxes import Detections
from pipelines.portable.card import ModelCard
from pipelines.portable.rig import Rig
from pipelines.portable.thermal import ThermalMapping


def found(*rows):
    table = np.array(rows, np.float32).reshape(-1, 6)
    return Detections(table[:, :4], table[:, 4], table[:, 5].astype(np.int64))


def test_agreeing_boxes_join_and_lone_ones_keep_their_score():
    first = found([0, 0, 10, 10, 0.6, 0], [50, 50, 60, 60, 0.7, 0])
    second = found([1, 0, 11, 10, 0.4, 0], [0, 0, 10, 10, 0.3, 1])
    merged = merge([first, second], 100)
    np.testing.assert_allclose(merged.scores, [0.76, 0.7, 0.3], atol=1e-6)
    np.testing.assert_allclose(merged.boxes[0], [0.4, 0, 10.4, 10], atol=1e-5)
    assert merged.labels.tolist() == [0, 0, 1]


def test_one_models_neighbours_stay_apart():
    crowd = found([0, 0, 10, 10, 0.9, 0], [3, 0, 13, 10, 0.8, 0])
    np.testing.assert_allclose(merge([crowd, found()], 100).boxes, crowd.boxes)
    assert len(merge([crowd, crowd], 100).scores) == 2
    assert len(merge([found(), found()], 100).scores) == 0


@pytest.mark.parametrize("seed", range(10))
def test_the_order_of_models_does_not_matter(seed):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 20, (2, 15, 2))
    tables = np.dstack(
        [corners, corners + 15, random.uniform(0.05, 1, (2, 15)), random.integers(0, 2, (2, 15))]
    )
    first, second = (found(*table) for table in tables)
    for one, other in zip(merge([first, second], 100), merge([second, first], 100), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)


def member(camera, classes, scores):
    """A model with a single point, which always sees the same box."""
    card = ModelCard(classes, (32, 32), [32], [camera], [], ThermalMapping())

    def backend(rgb, thermal):
        return np.tile(np.float32([4, 4, 20, 20]), (len(rgb), 1, 1)), np.tile(
            np.float32(scores), (len(rgb), 1, 1)
        )

    return Model(card, backend, {"default": Rig()}, camera, Path(camera))


def test_classes_join_by_name_and_either_camera_may_be_absent():
    fused = fuse_models(
        [member("rgb", ["car", "person"], [0.5, 0]), member("thermal", ["dog", "car"], [0.1, 0.6])]
    )
    predictor, rgb, thermal = (
        Predictor(fused, Rig()),
        np.zeros((32, 32, 3), np.uint8),
        np.zeros((32, 32), np.uint8),
    )

    def named(result):
        return {
            predictor.classes[label]: score for label, score in zip(result.labels, result.scores, strict=True)
        }

    assert named(predictor(rgb, thermal)) == pytest.approx({"car": 0.8, "dog": 0.1})
    assert named(predictor(rgb, None)) == pytest.approx({"car": 0.5})
    assert named(predictor(None, thermal)) == pytest.approx({"car": 0.6, "dog": 0.1})


def test_a_model_cannot_vouch_for_itself():
    with pytest.raises(InputError, match="twice"):
        fuse_models([member("rgb", ["car"], [0.5])] * 2)
