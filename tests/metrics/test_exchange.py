import gzip
import json

import pytest

from pipelines.metrics import coco_json

IMAGES = [{"id": 1, "file_name": "rgb/b.jpg"}, {"id": 0, "file_name": "rgb/a.jpg"}]
BOXES = [{"image_id": at, "category_id": 1, "bbox": [10, 10, 30, 60]} for at in (0, 1)]
TRUTH = {"images": IMAGES, "categories": [{"id": 1, "name": "person"}], "annotations": BOXES}
FOUND = {**BOXES[1], "score": 0.9}
HALF = pytest.approx(51 / 101)


@pytest.fixture
def scored(rgbt, tmp_path):
    def call(found, truth=TRUTH, name="found.json", *options):
        (tmp_path / "truth.json").write_text(json.dumps(truth))
        (tmp_path / name).write_bytes(found if isinstance(found, bytes) else json.dumps(found).encode())
        return rgbt("eval", "--annotations", "truth.json", "--detections", name, "--json", *options)

    return call


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("found.json", [FOUND]),
        ("found.json", [{**FOUND, "image_id": "1", "category_id": 1.0, "score": "0.9"}]),
        ("found.json", b"\xef\xbb\xbf" + json.dumps([FOUND]).encode()),
        ("found.json", [FOUND, {**FOUND, "category_id": 7}]),
        ("found.json.gz", gzip.compress(json.dumps([FOUND]).encode())),
        ("found.txt", b"2,10,10,30,60,0.9"),
        ("found.txt", b"\xef\xbb\xbf\r\n2.0, 10, 10, 30, 60, 9e-1,\r\n,,,,,\r\n"),
        ("found.txt", b"2 10\t10 30 60 0.9\n"),
    ],
)
def test_every_form_gives_the_same_score(scored, name, content):
    result = scored(content, name=name).json
    assert (result["ap"], result["miss_rate"]["all"]) == (HALF, pytest.approx(50))


@pytest.mark.parametrize(("name", "content"), [("found.json", []), ("found.txt", b"")])
def test_no_detections_score_zero(scored, name, content):
    result = scored(content, name=name).json
    assert (result["ap"], result["miss_rate"]["all"], result["threshold"]) == (0, 100, None)


def test_a_whole_coco_file_is_matched_by_names_not_ids(scored):
    truth = {**TRUTH, "annotations": BOXES[1:]}
    found = {
        "images": [{"id": at, "file_name": f"{name}.png"} for at, name in enumerate("bac")],
        "categories": [{"id": 1, "name": "car"}, {"id": 2, "name": "person"}],
        "annotations": [{**FOUND, "image_id": at, "category_id": 2} for at in (2, 0)],
    }
    assert scored(found, truth).json["ap"] == pytest.approx(1)
    found["images"][0] |= {"width": 512, "height": 384}
    sized = {**truth, "images": [{**image, "width": 320, "height": 256} for image in IMAGES]}
    assert "512x384 here, but 320x256" in scored(found, sized).json["error"]
    found["images"][1]["file_name"] = "d.png"
    assert "lacks the annotated image 'a'" in scored(found, truth).json["error"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("found.json", [{**FOUND, "image_id": 5}], "image_id '5'"),
        ("found.json", [FOUND, {**FOUND, "category_id": 0}], "category_id 0"),
        ("found.json", [FOUND, BOXES[0]], "[1].score"),
        ("found.json", [{**FOUND, "score": float("nan")}], "[0].score"),
        ("found.json", [{**FOUND, "bbox": [1, 1, -2, 2]}], "[0].bbox[2]"),
        ("found.json", b"", "Invalid JSON"),
        ("found.json", b"[" * 5000, "recursion limit"),
        ("found.json.gz", b"[]", "not gzipped"),
        ("found.txt", b"1,1,1,1,1,1\n2;10,5;10;30;60;0,9", "line 2"),
        ("found.txt", b"1,1,1,1,1,nan", "line 1"),
        ("found.txt", b"0,10,10,30,60,0.9", "no image 0"),
    ],
)
def test_bad_detections_are_refused_by_name(scored, name, content, cause):
    done = scored(content, name=name)
    assert done.status == 2
    assert name in done.json["error"]
    assert cause in done.json["error"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"images": IMAGES * 2}, "used twice"),
        ({"images": IMAGES[:1]}, "image_id '0'"),
        ({"categories": [{"id": 1, "name": "a"}, {"id": 1, "name": "b"}]}, "both 'a' and 'b'"),
        ({"categories": [{"id": 1, "name": "car"}, {"id": 2, "name": "bus"}]}, "no class is named person"),
    ],
)
def test_bad_annotations_are_refused(scored, change, cause):
    done = scored([FOUND], {**TRUTH, **change}, "found.json", "--protocol", "kaist")
    assert done.status == 2
    assert cause in done.json["error"]


def test_a_small_file_cannot_unpack_without_bound(scored, monkeypatch):
    monkeypatch.setattr(coco_json, "MAX_MIB", 1)
    assert "limit of 1 MiB" in scored(gzip.compress(b" " * (2 << 20)), name="found.json.gz").json["error"]


def test_options_for_models_are_not_silently_ignored(scored):
    assert scored([FOUND], TRUTH, "found.json", "--drop", "rgb").status == 2
