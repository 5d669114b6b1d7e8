import gzip
import json

import numpy as np
import pytest

from benchmarks.scoring import pycocotools_figures, simulated, twelve_figures
from pipelines.metrics import matching
from pipelines.metrics.coco import coco_scores
from pipelines.metrics.coco_writing import write_annotations, write_detections
from pipelines.metrics.columns import DetectionColumns, Image, Reference, TruthColumns
from pipelines.metrics.summary import summarise
from pipelines.portable.boxes import ANY_CLASS, Detections, make_truth
from pipelines.stages.scoring.files import score_files


def assert_equals_pycocotools(folder, reference, found):
    files = folder / "annotations.json", folder / "detections.json"
    write_annotations(files[0], reference)
    write_detections(files[1], found)
    expected = pytest.approx(pycocotools_figures(*files), abs=1e-9)
    assert twelve_figures(score_files(*files)) == expected
    assert twelve_figures(summarise(reference, found)) == expected


def detections(*rows):
    table = np.array(rows, np.float32).reshape(-1, 6)
    return Detections(table[:, :4], table[:, 4], table[:, 5].astype(int))


@pytest.mark.parametrize(
    ("images", "per_image", "classes"), [(40, 20, 3), (3, 400, 2), (20, 0, 2), (4, 10, 30)]
)
def test_equals_pycocotools(tmp_path, monkeypatch, images, per_image, classes):
    monkeypatch.setattr(matching, "PAIRS_AT_ONCE", 50)
    assert_equals_pycocotools(tmp_path, *simulated(images, per_image, classes))


@pytest.mark.parametrize("seed", range(25))
def test_equals_pycocotools_where_everything_ties(tmp_path, seed):
    """On a coarse grid, scores tie, and overlaps and areas fall exactly on their limits."""
    random = np.random.default_rng(seed)
    unit = (16, 0.1, 32)[seed % 3]

    def boxes(count):
        return np.hstack([random.integers(0, 3, (count, 2)), random.integers(0, 5, (count, 2))]) * float(unit)

    xywh = boxes(24)
    area = xywh[:, 2] * xywh[:, 3] * random.choice([1, 0.5], 24)
    label = random.integers(ANY_CLASS, 2, 24)
    ignore = (random.random(24) < 0.1) | (label == ANY_CLASS)
    truth = TruthColumns(random.integers(4, size=24), label, xywh, area, ignore, np.zeros(24, np.int8))
    found = DetectionColumns(
        random.integers(5, size=80), random.integers(3, size=80), boxes(80), random.integers(4, size=80) / 4
    )
    assert_equals_pycocotools(
        tmp_path, Reference([Image(i, str(i)) for i in range(5)], list("abc"), truth), found
    )


def test_equals_pycocotools_on_published_detections(shared, tmp_path):
    folder = shared / "reference" / "kaist"
    content = json.loads(gzip.decompress((folder / "KAIST_annotation.json.gz").read_bytes()))
    for row in content["annotations"]:
        row |= {"id": row["id"] + 1, "iscrowd": row["ignore"], "area": row["bbox"][2] * row["bbox"][3]}
    rows = [
        {"image_id": int(image) - 1, "category_id": 1, "bbox": box, "score": score}
        for image, *box, score in np.loadtxt(folder / "MLPD_result.txt", delimiter=",").tolist()
    ]
    files = tmp_path / "annotations.json", tmp_path / "detections.json"
    files[0].write_text(json.dumps({**content, "categories": content["categories"][1:2]}))
    files[1].write_text(json.dumps(rows))
    ours = score_files(folder / "KAIST_annotation.json.gz", folder / "MLPD_result.txt")
    assert twelve_figures(ours) == pytest.approx(pycocotools_figures(*files), abs=1e-9)


def test_a_region_for_any_class_excuses_every_class():
    truth = make_truth([[0, 0, 10, 10], [20, 0, 30, 10], [50, 50, 99, 99]], [0, 1, ANY_CLASS])
    inside = [[60, 60, 70, 70, 0.9, label] for label in (0, 0, 1)]
    found = detections(*inside, [0, 0, 10, 10, 0.5, 0], [20, 0, 30, 10, 0.5, 1])
    assert coco_scores([truth], [found], ["a", "b"])["ap"] == pytest.approx(1)
    assert coco_scores([truth.select(np.arange(2))], [found], ["a", "b"])["ap"] == pytest.approx(
        (1 / 3 + 1 / 2) / 2
    )


def test_nothing_found_is_zero_and_nothing_to_find_is_none():
    assert coco_scores([make_truth([[0, 0, 9, 9]], [0])], [detections()], ["a"])["ap"] == 0
    assert coco_scores([make_truth()], [detections([0, 0, 9, 9, 1, 0])], ["a"])["ap"] is None
    assert coco_scores([], [], ["a"])["ap50"] is None


def test_a_group_scores_as_it_would_alone():
    reference, found = simulated(230, 8)
    night = np.array([image.condition == "night" for image in reference.images])
    truth = reference.truth.select(night[reference.truth.image])
    alone = summarise(reference._replace(truth=truth), found.select(night[found.image]))
    whole = summarise(reference, found)
    expected = pytest.approx({key: alone[key] for key in ("ap", "ap50", "ap75", "boxes")} | {"images": 100})
    assert whole["by_condition"]["night"] == expected
    assert whole["by_sequence"]["clip01"] == expected


def test_no_threshold_beats_the_best():
    reference, found = simulated(4, 12)
    found = found._replace(score=found.score.round(1))
    tried = [summarise(reference, found, score)["threshold"]["f1"] for score in np.unique(found.score)]
    assert summarise(reference, found)["threshold"]["f1"] == max(tried) > min(tried)
