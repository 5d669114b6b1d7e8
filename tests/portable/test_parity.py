import numpy as np
import pytest

from pipelines.portable.parity import FLOAT_LIMIT, ROUNDED_LIMIT, deviation


def outputs():
    return np.tile(np.float32([0, 0, 100, 50]), (1, 5000, 1)), np.full((1, 5000, 2), 0.01, np.float32)


def test_one_flipped_box_passes_but_one_wrong_score_does_not():
    boxes, scores = outputs()
    boxes[0, 7] += 90
    assert deviation(outputs(), (boxes, scores)).within(FLOAT_LIMIT)
    scores[0, 7] = 0.5
    assert not deviation(outputs(), (boxes, scores), exact=False).within(ROUNDED_LIMIT)


def test_a_move_is_measured_against_the_longer_side():
    boxes, scores = outputs()
    assert deviation(outputs(), (boxes + 2, scores)) == pytest.approx((0, 0.02))


@pytest.mark.parametrize("fault", [np.nan, np.inf])
@pytest.mark.parametrize("which", [0, 1])
def test_one_value_that_is_no_number_fails(fault, which):
    found = outputs()
    found[which][0, 3, 1] = fault
    assert not deviation(outputs(), found).within(ROUNDED_LIMIT)
