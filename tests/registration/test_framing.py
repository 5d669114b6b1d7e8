import numpy as np
import pytest

from benchmarks.rigs import SimulatedRig, with_bars
from pipelines.portable.transform import Transform, grid
from pipelines.registration.footage import prepare
from pipelines.registration.framing import shared_view


def grey(size_wh):
    return np.full(tuple(size_wh)[::-1], 128, np.uint8)


@pytest.mark.parametrize("size_wh", [None, (500, 425)])
@pytest.mark.parametrize("seed", range(10))
def test_the_crop_is_seen_by_both_and_cannot_grow(seed, size_wh):
    rig = SimulatedRig.draw(np.random.default_rng(seed), (320, 256), radial=0.1 * (seed % 2))
    footage = prepare([(grey(rig.rgb_wh), grey((320, 256)))])

    def seen(box):
        points = grid(np.linspace(box[0], box[2] - 1, 30), np.linspace(box[1], box[3] - 1, 30))
        return footage.thermal.sees(points).all() and footage.rgb.sees(rig.view.to_rgb(points)).all()

    crop, aligned_wh = shared_view(footage, rig.view, size_wh)
    assert seen(crop) and not seen(crop + np.array([-2, -2, 2, 2]))
    assert aligned_wh == (size_wh or tuple(crop[2:] - crop[:2]))
    assert (crop[2] - crop[0]) / (crop[3] - crop[1]) == pytest.approx(aligned_wh[0] / aligned_wh[1])


def test_bars_are_cropped_away():
    footage = prepare([(with_bars(grey((400, 300)), 0), with_bars(grey((400, 300)), 1))])
    assert shared_view(footage, Transform(np.eye(3)), None)[0] == pytest.approx([40, 30, 360, 270], abs=1)


def test_a_small_thermal_camera_does_not_cost_the_rgb_its_detail():
    footage = prepare([(grey((1280, 960)), grey((160, 120)))])
    transform = Transform(np.diag([1 / 7.9, 1 / 7.9, 1]))
    assert shared_view(footage, transform, None)[1] == (640, 480)
