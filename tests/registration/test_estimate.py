import cv2
import numpy as np
import pytest

from benchmarks.rigs import SimulatedRig, noisy, stamped, with_bars
from pipelines.data.scene import THERMAL_WH
from pipelines.portable.transform import Transform
from pipelines.registration import orb
from pipelines.registration.estimate import Estimator
from pipelines.registration.fitting import best_paper_fit
from pipelines.registration.footage import prepare
from pipelines.registration.patches import _correlate

EXACT = Transform(np.eye(3))


def filmed(pairs, seed=0, **options):
    rig = SimulatedRig.draw(np.random.default_rng(seed), THERMAL_WH, **options)
    return rig, rig.record(pairs)


def fitted(frames, **options):
    return Estimator(prepare(frames), **options).estimate()


SPOILERS = {
    "clean": lambda rgb, thermal: (rgb, thermal),
    "bars": lambda rgb, thermal: (with_bars(rgb, 0), with_bars(thermal, 1)),
    "timestamps": lambda rgb, thermal: (stamped(rgb, 0), stamped(thermal, 0)),
    "inverted": lambda rgb, thermal: (rgb, 255 - thermal),
    "16-bit": lambda rgb, thermal: (rgb, 7000 + 3 * thermal.astype(np.uint16)),
}


@pytest.mark.parametrize(("seed", "spoiler"), list(enumerate(SPOILERS)))
def test_a_random_rig_is_found(streets, seed, spoiler):
    rig, frames = filmed(streets[::10], seed)
    fit = fitted([SPOILERS[spoiler](*pair) for pair in frames])
    assert fit.convincing and rig.error(fit.transform, EXACT) < 0.5
    assert fit.transform.thermal_lens.to_dict() is None


def test_a_small_thermal_camera(streets):
    rig, frames = filmed(streets[::10], thermal_width=160)
    assert rig.error(fitted(frames).transform, EXACT) < 0.3


@pytest.mark.parametrize("seed", range(3))
def test_a_lens_term_is_kept_where_it_helps(streets, seed):
    rig, frames = filmed(streets[::6], seed, radial=0.1)
    fit, plain = fitted(frames), fitted(frames, radial=False)
    assert fit.held_out["radial"] >= fit.held_out["plain"]
    assert rig.error(fit.transform, EXACT) < 0.5 * rig.error(plain.transform, EXACT)


def test_what_moves_registers_a_scene_whose_background_cannot():
    random = np.random.default_rng(0)
    walls = [
        cv2.GaussianBlur(random.integers(0, 160, THERMAL_WH[::-1], np.uint8), (0, 0), 2) for _ in range(2)
    ]
    pairs = []
    for _ in range(12):
        rgb, thermal = (noisy(wall, random, 1) for wall in walls)
        for x, y, turn in random.integers(0, [*THERMAL_WH, 180], (4, 3)).tolist():
            for image, level in ((rgb, 40), (thermal, 120)):
                cv2.ellipse(image, (x, y), (7, 16), turn, 0, 360, level, cv2.FILLED)
        pairs.append((rgb, thermal))
    rig, frames = filmed(pairs)
    assert prepare(frames).static
    assert fitted(frames[:1]).check.fault
    fit = fitted(frames)
    assert not fit.check.fault and rig.error(fit.transform, EXACT) < 1


@pytest.mark.parametrize(("steps", "flaw"), [((1, -1), "mirrored"), ((-1, -1), "upside down")])
def test_a_flipped_camera_is_named(streets, steps, flaw):
    frames = [(rgb, thermal[:: steps[0], :: steps[1]].copy()) for rgb, thermal in streets[::20]]
    assert flaw in fitted(frames).check.fault


@pytest.mark.parametrize("count", [1, 3])
def test_captions_do_not_vouch_for_unrelated_scenes(streets, count):
    frames = [(stamped(streets[20 * i][0], i), stamped(streets[20 * i + 10][1], i)) for i in range(count)]
    assert fitted(frames).check.fault


@pytest.mark.parametrize("shape", [(256, 320), (1, 1), (8, 900)])
def test_a_blank_camera_is_refused(streets, shape):
    assert fitted([(streets[0][0], np.full(shape, 90, np.uint8))]).check.fault


def test_both_orb_recipes_work_within_one_spectrum(streets):
    rig, frames = filmed([(rgb, rgb) for rgb, _ in streets[::20]], seed=3)
    estimator = Estimator(prepare(frames))
    fit = best_paper_fit(estimator, frames)
    assert not fit.check.fault and rig.error(fit.transform, EXACT) < 2
    assert rig.error(orb.pooled_fit(estimator.footage)[0], EXACT) < 5


def test_cell_scores_are_plain_sums_of_products():
    rgb, thermal = np.random.default_rng(0).standard_normal((2, 3, 2, 8, 12), np.float32)
    scores, padded = _correlate(rgb, thermal, 4, 2), np.pad(thermal, [(0, 0), (0, 0), (2, 2), (2, 2)])
    for dy, dx in np.ndindex(5, 5):
        products = (rgb * padded[..., dy : dy + 8, dx : dx + 12]).sum(axis=(0, 1))
        assert scores[:, :, dy, dx] == pytest.approx(products.reshape(2, 4, 3, 4).sum(axis=(1, 3)), abs=1e-4)
