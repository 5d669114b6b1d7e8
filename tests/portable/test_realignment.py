import cv2
import numpy as np
import pytest

from pipelines.portable.card import ModelCard
from pipelines.portable.preprocess import shifted
from pipelines.portable.realignment import Realignment
from pipelines.portable.rig import Rig
from pipelines.portable.thermal import ThermalMapping

CENTRED = Realignment(0, 0, 2)
CARD = ModelCard(["a"], (320, 256), [8], ["rgb", "thermal"], [], ThermalMapping(), realignment=CENTRED)


def pair(seed, width=320, height=240):
    """The same shapes in both cameras, with unrelated brightness, and noise."""
    rng = np.random.default_rng(seed)
    picture = np.full((height, width, 4), 110, np.uint8)
    for _ in range(60):
        centre, axes = rng.integers(0, [width, height]).tolist(), rng.integers(3, width // 8, 2).tolist()
        cv2.ellipse(picture, centre, axes, rng.uniform(0, 180), 0, 360, rng.integers(0, 256, 4).tolist(), -1)
    picture = (picture + rng.normal(0, 4, picture.shape)).clip(0, 255).astype(np.uint8)
    return picture[..., :3].copy(), picture[..., 3].copy()


@pytest.mark.parametrize("size_wh", [(160, 120), (320, 240), (515, 389), (300, 700)])
@pytest.mark.parametrize("seed", range(5))
def test_a_slip_within_reach_is_found_to_a_pixel(seed, size_wh):
    rng = np.random.default_rng(seed)
    slip = (rng.uniform(0.015, 0.035, 2) * max(size_wh) * rng.choice([-1, 1], 2)).round().astype(int)
    rgb, thermal = pair(seed, *size_wh)
    assert CENTRED.slip(rgb, thermal) == (0, 0)
    np.testing.assert_allclose(CENTRED.slip(rgb, shifted(thermal, *slip)), slip, atol=1)


@pytest.mark.parametrize("seed", range(10))
def test_nothing_moves_without_evidence(seed):
    rgb, thermal = pair(seed)
    noise = np.random.default_rng(seed).integers(0, 12, rgb.shape, np.uint8)
    for blind in (pair(seed + 100)[0], np.zeros_like(rgb), noise):
        assert CENTRED.slip(blind, shifted(thermal, 6)) == (0, 0)
    assert CENTRED.slip(rgb, shifted(thermal, 40)) == (0, 0)


@pytest.mark.parametrize("size_wh", [(1, 1), (640, 2), (7, 300)])
def test_a_sliver_of_a_frame_is_left_alone(size_wh):
    rgb, thermal = (cv2.resize(each, size_wh) for each in pair(0))
    assert CENTRED.slip(rgb, thermal) == (0, 0)


def test_a_fence_that_matches_at_many_offsets_is_left_alone():
    fence = np.tile(np.array([40, 40, 40, 40, 200, 200, 200, 200], np.uint8), (240, 40))
    fence[::12] = 120
    assert CENTRED.slip(np.dstack([fence] * 3), fence) == (0, 0)


def test_what_training_saw_counts_as_usual():
    pairs = [pair(seed) for seed in range(30)]
    jitter = np.random.default_rng(0).integers(-3, 4, len(pairs))
    fitted = Realignment.fit((rgb, shifted(t, 4 + j, -2)) for (rgb, t), j in zip(pairs, jitter, strict=True))
    np.testing.assert_allclose(fitted, (4, -2, 3), atol=1.1)
    rgb, thermal = pair(99)
    assert fitted.slip(rgb, shifted(thermal, 6, -2)) == (0, 0)
    np.testing.assert_allclose(fitted.slip(rgb, shifted(thermal, -4, -2)), (-8, 0), atol=1)


def test_cameras_with_nothing_in_common_give_no_realignment():
    assert Realignment.fit((pair(seed)[0], pair(seed + 50)[1]) for seed in range(20)) is None


@pytest.mark.parametrize("anchor", ["rgb", "thermal"])
def test_a_knock_is_undone_and_the_anchor_stays(anchor):
    card, frames = CARD._replace(anchor=anchor), pair(0)
    clean, mended = (card.prepare(Rig(), *frames, shift) for shift in (0, 8))
    knocked = card._replace(realignment=None).prepare(Rig(), *frames, 8)
    for camera in ("rgb", "thermal"):
        assert np.array_equal(getattr(knocked, camera), getattr(clean, camera)) == (camera == anchor)
        np.testing.assert_array_equal(getattr(mended, camera)[:, 8:-8], getattr(clean, camera)[:, 8:-8])


def test_a_card_keeps_its_realignment():
    assert ModelCard.from_dict(CARD.to_dict()) == CARD
