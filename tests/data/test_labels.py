import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.data.formats.coco import parse_coco
from pipelines.data.formats.yolo import read_names
from pipelines.errors import InputError
from pipelines.stages.check import check
from tests.data.building import (
    BOX,
    boxes_of,
    coco,
    kaist,
    problems,
    read,
    spec_for,
    voc,
    write,
    write_pairs,
    yolo,
)

CLASSES = ("car", "person")
SAVED = {
    "clean": lambda text: text,
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines and spaces": lambda text: "\n" + text.replace("\n", " \t\n\n"),
}


def label_files(form, boxes):
    if form == "coco":
        return {
            "labels.json": json.dumps(coco({f"{name}.png": each for name, each in boxes.items()}), indent=1)
        }
    if form == "voc":
        return {f"labels/{name}.xml": voc(each) for name, each in boxes.items()}
    if form == "kaist":
        return {f"labels/{name}.txt": kaist(each) for name, each in boxes.items()}
    names = {
        "yolo": {"classes.txt": "car\nperson\n"},
        "yaml": {"data.yaml": "names:\n  0: car\n  1: person\n"},
    }
    return names[form] | {f"labels/{name}.txt": yolo(each, CLASSES) for name, each in boxes.items()}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", ["coco", "voc", "yolo", "yaml", "kaist"])
def test_every_format_gives_the_same_records(tmp_path, form, saved):
    corners = np.random.default_rng(0).integers([0, 0, 33, 25], [32, 24, 65, 49], (20, 4)) / 1
    boxes = {"a": [(CLASSES[at % 2], *box) for at, box in enumerate(corners.tolist())], "b": []}
    write_pairs(tmp_path, ["a", "b", "c"])
    for name, text in label_files(form, boxes).items():
        write(tmp_path / name, SAVED[saved](text))
    dataset = read(tmp_path)
    assert (dataset.classes, boxes_of(dataset)) == (list(CLASSES), boxes)
    assert dataset.pairs[2].truth is None
    assert boxes_of(read(tmp_path, unlabelled="background")) == {**boxes, "c": []}


def test_coco_string_ids_repeated_categories_and_crowds(tmp_path):
    write_pairs(tmp_path, ["a"])
    categories = [{"id": 1, "name": "person"}, {"id": "7", "name": "person "}, {"id": 1, "name": "person"}]
    rows = [{"image_id": "x", "category_id": c, "bbox": [1, 2, 3, 4], "iscrowd": c == 7} for c in (1, "1", 7)]
    images = [{"id": "x", "file_name": "C:\\export\\a.jpg", "condition": "Night", "sequence": "s"}]
    write(tmp_path / "a.json", {"images": images, "categories": categories, "annotations": rows})
    dataset = read(tmp_path)
    (pair,) = dataset.pairs
    assert (dataset.classes, pair.condition, pair.sequence) == (["person"], "night", "s")
    assert pair.truth.ignore.tolist() == [False, False, True]


def test_classes_go_by_name_across_files(tmp_path):
    write_pairs(tmp_path, ["a", "b"])
    car, van = ("car", 1, 1, 9, 9), ("van", 2, 2, 9, 9)
    write(tmp_path / "one.json", coco({"a.png": [BOX, car]}))
    write(tmp_path / "two.json", coco({"b.png": [van, BOX]}))
    assert boxes_of(read(tmp_path)) == {"a": [BOX, car], "b": [van, BOX]}
    merged = read(tmp_path, rename={"van": "car"}, classes=["car"])
    assert (merged.classes, boxes_of(merged)) == (["car"], {"a": [car], "b": [("car", *van[1:])]})
    assert read(tmp_path, ignore=["van"]).pairs[1].truth.labels.tolist() == [-1, 0]
    with pytest.raises(InputError, match=r"no class 'cars'.\nThey have: person, car, van"):
        read(tmp_path, classes=["cars"])


def test_bare_numbers_stay_numbers_until_named(tmp_path):
    write_pairs(tmp_path, ["a"])
    write(tmp_path / "labels/a.txt", "10 .5 .5 .5 .5\n2 .25 .25 .75 .25 .5 .75\n")
    result = check(spec_for(tmp_path))
    assert result["boxes"] == {"2": 1, "10": 1} and "data.rename" in result["notes"][0]
    named = read(tmp_path, rename={2: "cone", 10: "bus", 5: "unseen"})
    assert boxes_of(named) == {"a": [("bus", 16, 12, 48, 36), ("cone", 16, 12, 48, 36)]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("classes.txt", "traffic light\nno\n"),
        ("classes.txt", "1 no\n0 traffic light"),
        ("classes.txt", "0: traffic light\n1: no"),
        ("data.yaml", "names: [traffic light, no]"),
    ],
)
def test_class_files(tmp_path, name, text):
    assert read_names(write(tmp_path / name, text)) == {0: "traffic light", 1: "no"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "\n0 .5 .5 .2", "a.txt, line 2: has 4 values"),
        ("a.txt", "0 .5 .5 .2 .2 .9", "line 1: has 6 values"),
        ("a.txt", "0 32 24 10 10", "line 1: 32 is not a share"),
        ("a.txt", "0 0,5 0,5 0,2 0,2", "line 1: could not convert string to float: '0,5'"),
        ("a.txt", "0 nan .5 .2 .2", "line 1 (a): the box has a value that is no number"),
        ("a.txt", "0 .5 .5 0 .2", "line 1 (a): the box has no area"),
        ("a.txt", "3 .5 .5 .2 .2", "line 1: class 3 has no name"),
        ("a.txt", "0 .5 .5 .2 .2".encode("utf-16"), "not UTF-8"),
        ("a.txt", kaist([("person", 70, 0, 90, 9)]), "line 2 (a): the box lies outside the 64x48 frame"),
        ("a.txt", " " * (9 << 20), "limit of 8 MiB"),
        ("a.xml", "\n\n<annotation>\n<object>", "a.xml, line 4: not valid XML"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', "entities"),
        ("a.xml", voc([("person", 20, 20, 5, 9)]), "object 1: its corners are reversed"),
        ("a.xml", voc([BOX], (128, 96)), "labelled at 128x96"),
        ("a.json", '{"images": [],\n"annotations": [', "a.json, line 2: not valid JSON"),
        (
            "a.json",
            coco({"a.png": [("person", 0.1, 0.1, 0.5, 0.5)]}),
            "annotation 1 (a): the box is in shares",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_named_and_never_makes_a_background(tmp_path, name, text, message):
    write_pairs(tmp_path, ["a"])
    write(tmp_path / "classes.txt", "person")
    write(tmp_path / "labels" / name, text)
    (found,) = problems(tmp_path)
    assert message in found
    assert boxes_of(read(tmp_path, skip_problems=True, unlabelled="background")) == {}


def test_overhanging_boxes_are_clipped_and_xywh_tags_are_read_when_declared(tmp_path):
    write_pairs(tmp_path, ["a"])
    write(tmp_path / "labels/a.xml", voc([("person", -5, 40, 20, 30)]))
    assert boxes_of(read(tmp_path, voc_boxes="xywh")) == {"a": [("person", 0, 40, 15, 48)]}


def test_the_label_frame_comes_from_sizes_or_is_asked_for(tmp_path):
    write_pairs(tmp_path, ["a"], rgb_wh=(128, 96))
    for size, frame in (((128, 96), "rgb"), ((64, 48), "thermal")):
        write(tmp_path / "labels.json", coco({"a.png": [BOX]}, size))
        assert read(tmp_path).label_frame == frame
    assert "labelled at 64x48" in problems(tmp_path, label_frame="rgb")[0]
    assert boxes_of(read(tmp_path, label_frame="aligned")) == {"a": [BOX]}
    (tmp_path / "labels.json").unlink()
    write(tmp_path / "labels/a.txt", yolo([BOX]))
    assert "data.label_frame" in problems(tmp_path)[0]
    assert boxes_of(read(tmp_path, label_frame="rgb")) == {"a": [("0", 16, 12, 48, 60)]}


def test_labels_never_go_to_a_namesake(tmp_path):
    write_pairs(tmp_path, ["seq1/1", "seq1/2", "seq2/2"])
    write(tmp_path / "labels.json", coco({"seq9/1.png": [BOX], "2.png": [BOX]}))
    first, second = problems(tmp_path)
    assert "'seq9/1.png' matches no image" in first and "'2.png' matches several" in second


def test_two_files_for_one_image_are_a_problem(tmp_path):
    write_pairs(tmp_path, ["a"])
    for name in ("old", "new"):
        write(tmp_path / f"{name}.json", coco({"a.png": [BOX]}))
    assert "labels a again" in problems(tmp_path)[0]
    assert boxes_of(read(tmp_path, annotations=tmp_path / "new.json")) == {"a": [BOX]}


ANY_JSON = st.recursive(
    st.none() | st.integers(-2, 2) | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=4),
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["images", "annotations", "categories"]), st.integers(0, 9), ANY_JSON)
def test_any_value_in_coco_is_read_or_named(section, key, value):
    document = coco({"a.png": [BOX]})
    record = document[section][0]
    record[list(record)[key % len(record)]] = value
    found = []
    try:
        images = parse_coco(document, "a.json", found).images
    except InputError as error:
        assert error.cause.startswith("a.json")
    else:
        assert len(found) + sum(len(image.boxes or ()) for image in images.values()) == 1


def test_capitals_in_file_names_and_split_accents_change_nothing(tmp_path):
    write_pairs(tmp_path, ["a"])
    write(tmp_path / "labels/a.TXT", yolo([BOX]))
    write(tmp_path / "Classes.TXT", "ve\u0301lo")
    write(tmp_path / "Split.JSON", {"test": ["a"]})
    dataset = read(tmp_path, classes=["v\xe9lo"])
    assert (boxes_of(dataset), dataset.pairs[0].subset) == ({"a": [("v\xe9lo", *BOX[1:])]}, "test")
