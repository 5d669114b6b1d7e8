import numpy as np
import pytest

from pipelines.portable.boxes import Detections, ious
from pipelines.portable.postprocess import CANDIDATES_PER_LEVEL, postprocess, suppress


def greedy(found, iou, limit):
    kept, overlaps = [], ious(found.boxes.astype(float), found.boxes.astype(float))
    for at in np.lexsort((found.labels, -found.scores)):
        if not ((overlaps[at, kept] > iou) & (found.labels[kept] == found.labels[at])).any():
            kept.append(at)
    return found.select(np.array(kept[:limit], int))


@pytest.mark.parametrize("seed", range(40))
def test_suppression_equals_the_plain_greedy_rule_ties_included(seed):
    rng = np.random.default_rng(seed)
    count, spread, limit = rng.choice([0, 30, 400, 900]), rng.choice([4, 15, 200]), rng.choice([1, 10, 40])
    corners = rng.uniform(0, spread, (count, 2))
    boxes = np.hstack([corners, corners + rng.uniform(20, 30, (count, 2))]).astype(np.float32)
    scores = (rng.integers(1, 60, count) / 60).astype(np.float32)
    found = Detections(boxes, scores, rng.integers(3, size=count))
    for ours, expected in zip(suppress(found, 0.6, limit), greedy(found, 0.6, limit), strict=True):
        np.testing.assert_array_equal(ours, expected)


def test_each_level_gives_its_best_candidates_and_no_more():
    sizes = [CANDIDATES_PER_LEVEL + 200, 50]
    lefts = np.arange(sum(sizes), dtype=np.float32)[:, None] * 2
    boxes = lefts * [1, 0, 1, 0] + [0, 0, 1, 1]
    scores = np.full((sum(sizes), 1), 0.5, np.float32)
    scores[1100], scores[sizes[0] :] = 0.9, 0.1
    found = postprocess(boxes, scores, sizes, (4000, 10), (4000, 10), limit=5000)
    assert (found.boxes[:, 0] / 2).tolist() == [1100, *range(999), *range(1200, 1250)]
