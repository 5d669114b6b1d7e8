import numpy as np
import pytest

from pipelines.metrics.columns import DetectionColumns, Image, Reference, TruthColumns
from pipelines.metrics.kaist import miss_rates
from pipelines.portable.boxes import make_truth
from pipelines.stages.scoring.files import score_files

PERSON = [100, 100, 130, 160]


def rate(truths, rows, classes=("person",)):
    """`rows` are image, x, y, width, height, score."""
    images = [Image(at, str(at), (640, 512)) for at in range(len(truths))]
    table = np.array(rows, float).reshape(-1, 6)
    found = DetectionColumns(table[:, 0].astype(int), np.zeros(len(table), int), table[:, 1:5], table[:, 5])
    return miss_rates(Reference(images, list(classes), TruthColumns.of(truths)), found)["all"]


@pytest.mark.parametrize(
    ("name", "keep", "expected"),
    [
        ("MLPD", lambda cells: True, (7.5756, 7.9500, 6.9476)),
        ("MBNet", lambda cells: True, (8.1295, 8.2759, 7.8577)),
        ("MLPD", lambda cells: float(cells[5]) >= 0.5, (10.8051, 10.9607, 10.8122)),
        ("MLPD", lambda cells: int(cells[0]) % 2, (53.0000, 52.6771, 53.6596)),
    ],
)
def test_published_detections(shared, tmp_path, name, keep, expected):
    folder = shared / "reference" / "kaist"
    lines = (folder / f"{name}_result.txt").read_text().splitlines()
    (tmp_path / "found.txt").write_text("\n".join(line for line in lines if keep(line.split(","))))
    result = score_files(folder / "KAIST_annotation.json.gz", tmp_path / "found.txt", "kaist")
    assert tuple(result["miss_rate"].values()) == pytest.approx(expected, abs=1e-4)


def test_people_in_images_without_detections_are_missed():
    assert rate([make_truth([PERSON], [0])] * 4, [[0, 100, 100, 30, 60, 0.9]]) == pytest.approx(75)
    assert rate([make_truth([PERSON], [0])], []) == 100


def test_below_the_first_point_of_the_curve_everyone_is_missed():
    rows = [[0, 300, 300, 30, 60, 0.9], [0, 100, 100, 30, 60, 0.8]]
    # One false alarm in two images is 0.5 an image, which only the last two of the nine points allow.
    assert rate([make_truth([PERSON], [0])] * 2, rows) == pytest.approx(100 * 0.5 ** (2 / 9))


@pytest.mark.parametrize(
    ("box", "occlusion", "counts"),
    [
        ([5, 5, 35, 60], 1, True),
        ([600, 400, 635, 507], 0, True),
        ([5, 5, 35, 59], 0, False),
        ([4, 5, 35, 60], 0, False),
        ([600, 400, 635, 508], 0, False),
        (PERSON, 2, False),
    ],
)
def test_who_is_reasonable(box, occlusion, counts):
    assert rate([make_truth([box], [0], [False], [occlusion])], []) == (100 if counts else None)


@pytest.mark.parametrize(("other", "expected"), [("cyclist", 50), ("car", 100 * 0.5 ** (1 / 9))])
def test_a_cyclist_excuses_a_detection_and_a_car_does_not(other, expected):
    truth = make_truth([PERSON, [200, 100, 230, 160], [300, 100, 400, 200]], [0, 0, 1])
    rows = [[0, 310, 110, 30, 60, 0.9], [0, 100, 100, 30, 60, 0.8]]
    assert rate([truth], rows, ["person", other]) == pytest.approx(expected)
