import json

import cv2
import numpy as np
import pytest

from pipelines.errors import InputError
from pipelines.portable.lens import CalibratedLens, Lens, RadialLens
from pipelines.portable.rig import Rig
from pipelines.portable.transform import Transform, grid

CAMERA = np.array([[500.0, 0, 322], [0, 505, 236], [0, 0, 1]])
POINTS = grid(np.linspace(0, 639, 9), np.linspace(0, 479, 7)).reshape(-1, 2)


def random_rig(seed):
    random = np.random.default_rng(seed)
    density = random.uniform(0.8, 4.5)
    rgb_wh = (np.array([200, 160]) * density).astype(int)
    matrix = np.vstack(
        [cv2.getRotationMatrix2D((0, 0), random.uniform(-4, 4), 1 / density), [1e-5, -1e-5, 1]]
    )
    matrix[:2, 2] = -20
    lens = RadialLens(random.uniform(-0.1, 0.1), (80, 60), 100)
    size = [(140, 100), (280, 200), (70, 50)][seed % 3]
    return Rig(Transform(matrix, Lens(), lens), rgb_wh, (160, 120), (10, 10, 150, 110), size)


def test_the_empty_rig_touches_nothing():
    image, boxes, rig = (
        np.ones((7, 9), np.uint16),
        np.ones((2, 4), np.float32),
        Rig.from_dict(Rig().to_dict()),
    )
    assert rig.warp(image, "thermal") is image
    assert rig.to_aligned(boxes, "rgb") is boxes and rig.from_aligned(boxes, "rgb") is boxes
    assert rig.aligned_size((9, 7)) == (9, 7)


@pytest.mark.parametrize("camera", ["rgb", "thermal"])
@pytest.mark.parametrize("seed", range(9))
def test_pixels_and_boxes_land_together(seed, camera):
    rig = Rig.from_dict(json.loads(json.dumps(random_rig(seed).to_dict())))
    width, height = rig.raw_wh(camera)
    x1, y1, x2, y2 = box = (np.array([0.3, 0.35, 0.5, 0.6]) * [width, height, width, height]).astype(int)
    image = np.zeros((height, width), np.uint8)
    image[y1:y2, x1:x2] = 255
    warped = rig.warp(image, camera)
    moments, carried = cv2.moments(warped), rig.to_aligned(box[None].astype(np.float32), camera)[0]
    assert warped.shape[::-1] == rig.aligned_wh
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    assert centre == pytest.approx((carried[:2] + carried[2:]) / 2, abs=0.3)
    point = np.array([[x1, y1, x1, y1]], np.float32)
    assert rig.from_aligned(rig.to_aligned(point, camera), camera) == pytest.approx(point, abs=1e-2)
    assert rig.to_aligned(np.zeros((0, 4), np.float32), camera).shape == (0, 4)


def test_thermal_counts_are_cropped_exactly():
    counts = np.random.default_rng(0).integers(0, 65536, (120, 160), np.uint16)
    assert np.array_equal(random_rig(0).warp(counts, "thermal"), counts[10:110, 10:150])


@pytest.mark.parametrize("depth", [np.uint16, np.int16, np.int32, np.float32])
def test_resampling_keeps_the_depth(depth):
    warped = random_rig(2).warp(np.full((120, 160), 30001, depth), "thermal")
    assert warped.dtype == depth and (warped == 30001).all()


def test_fine_detail_is_averaged_and_not_aliased():
    rig = Rig(Transform(np.diag([1 / 4.3, 1 / 4.3, 1])), (860, 860), (200, 200), (2, 2, 198, 198), (196, 196))
    stripes = np.tile(np.array([0, 255], np.uint8), (860, 430))
    assert np.ptp(rig.warp(stripes, "rgb")) <= 2


def test_a_frame_of_another_size_is_refused():
    with pytest.raises(InputError, match=r"thermal frame is 80x60.*160x120"):
        random_rig(0).warp(np.zeros((60, 80), np.uint8), "thermal")


@pytest.mark.parametrize("terms", [[-0.3, 0.1, 1e-3, -2e-3, 0.01], [0.2, 0.1, 0, 0, 0, 0.4, 0.02, 0.01]])
def test_a_calibrated_lens_is_opencvs(terms):
    lens = CalibratedLens(CAMERA, terms)
    rays = np.column_stack([POINTS, np.ones(len(POINTS))]) @ np.linalg.inv(CAMERA).T
    expected = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), CAMERA, np.array(terms))[0][:, 0]
    assert lens.bend(POINTS) == pytest.approx(expected, abs=1e-6)
    assert lens.straighten(expected) == pytest.approx(POINTS, abs=0.01)


@pytest.mark.parametrize("lens", [CalibratedLens(CAMERA, [-0.2, 0, 0, 0]), RadialLens(0.2, (320, 240), 400)])
def test_far_points_never_fold_back_into_the_frame(lens):
    far = np.column_stack([np.linspace(900, 9000, 200), np.full(200, 240)])
    assert (lens.bend(far)[:, 0] > 640).all()
