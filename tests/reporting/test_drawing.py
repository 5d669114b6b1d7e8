import numpy as np
import pytest

from pipelines.reporting.drawing import GREEN, RED, captioned, draw_boxes
from pipelines.reporting.footage import VideoWriter
from pipelines.reporting.plots import pr_chart


def test_boxes_go_on_a_colour_copy():
    grey = np.zeros((60, 80), np.uint8)
    drawn = draw_boxes(grey, np.array([[10, 30, 50, 50]]), colour=GREEN)
    assert tuple(drawn[40, 10]) == tuple(drawn[50, 30]) == GREEN
    assert not drawn[40, 30].any()
    assert not grey.any()
    assert not draw_boxes(grey, np.zeros((0, 4))).any()


def test_a_tag_stays_inside_the_picture():
    drawn = draw_boxes(np.zeros((60, 200, 3), np.uint8), np.array([[198, -5, 1e12, 9]]), ["é\x00 0.90"])
    assert (drawn[:12, 175:195] == RED).all(axis=2).any()
    assert captioned(drawn, "long " * 99).shape[1:] == (200, 3)


def test_a_chart_is_repeatable_and_reads_no_markup():
    curves = {r"$\bad{$": [1.0] * 101, "_hidden": [0.5] * 101}
    chart = pr_chart(curves)
    assert chart == pr_chart(curves)
    assert b"_hidden" in chart


def test_a_failure_while_filming_is_not_hidden_by_the_flush(tmp_path):
    with pytest.raises(OSError, match="full"), VideoWriter(tmp_path / "a.mp4", 25) as video:
        video.add(np.zeros((16, 16, 3), np.uint8))
        video._stream = None
        raise OSError("full")
