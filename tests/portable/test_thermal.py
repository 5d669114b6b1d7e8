import json

import numpy as np
import pytest

from pipelines.errors import InputError
from pipelines.portable.thermal import ThermalMapping

RAMP = np.tile(np.arange(256, dtype=np.uint8).repeat(2), (64, 1))
COUNTS = np.rint(7000 + RAMP * (2000 / 255)).astype(np.uint16)


def error(mapped, where=Ellipsis):
    return np.abs(mapped.astype(int) - RAMP)[where].max()


def test_eight_bit_frames_stay_as_they_are():
    dim = RAMP // 4
    assert ThermalMapping.fit([dim]) == ThermalMapping() and ThermalMapping()(dim) is dim


@pytest.mark.parametrize("frame", [COUNTS, (COUNTS / 100 - 80).astype(np.float32)], ids=["counts", "degrees"])
def test_a_narrow_span_fills_eight_bits_also_after_storing(frame):
    stored = json.dumps(ThermalMapping.fit([frame]).to_dict())
    assert error(ThermalMapping.from_dict(json.loads(stored))(frame)) == 0


def test_hot_and_dead_pixels_and_odd_frames_do_not_move_the_window():
    rng = np.random.default_rng(0)
    faulty = rng.random(COUNTS.shape) < 0.02
    frame = np.where(faulty, rng.choice([0, 65535], COUNTS.shape), COUNTS).astype(np.uint16)
    mapping = ThermalMapping.fit([frame] * 60 + [np.zeros_like(frame)] * 9 + [COUNTS * 5])
    assert error(mapping(frame), ~faulty) <= 1


def test_pixels_that_hold_no_number():
    frame = COUNTS.astype(np.float32)
    frame[:8], frame[9, 9] = np.nan, np.inf
    assert error(ThermalMapping.fit([frame])(frame), np.s_[10:]) == 0


def test_a_temperature_keeps_its_grey_until_the_sensor_drifts():
    mapping = ThermalMapping.fit([COUNTS])
    assert np.array_equal(
        mapping(COUNTS + 100)[:, :400], mapping(COUNTS + 100 * (RAMP < 250).astype("u2"))[:, :400]
    )
    assert error(mapping(COUNTS + 3000)) <= 26 and error(mapping(COUNTS - 3000)) <= 26


@pytest.mark.parametrize(("fitted", "given"), [(RAMP, COUNTS), (COUNTS, RAMP), (COUNTS, COUNTS / 100)])
def test_another_depth_is_refused(fitted, given):
    with pytest.raises(InputError, match="but the model was trained on"):
        ThermalMapping.fit([fitted])(given)


def test_recordings_that_drifted_far_apart_each_keep_their_contrast():
    frames = [COUNTS + drift for drift in (0, 5000, 20000)]
    mapping = ThermalMapping.fit(frames)
    assert [error(mapping(frame)) for frame in frames] == [0, 0, 0]
