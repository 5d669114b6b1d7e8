import os

import cv2
import numpy as np
import pytest

from pipelines import load_spec
from pipelines.data import images
from pipelines.stages import check
from tests.data.building import BOX, coco, picture, spec_for, write, write_pairs, yolo


@pytest.fixture
def data(tmp_path):
    root = write_pairs(tmp_path / "my data", "abcd")
    write(root / "labels.json", coco({f"{name}.png": [BOX] for name in "abc"}, condition=["day"] * 3))
    return root


def test_counts_and_contact_sheet(rgbt, data):
    done = rgbt("check", "--data", data)
    assert done.status == 0 and "left out (1): d" in done.out
    result = rgbt("check", "--data", data, "--json").json
    assert (result["pairs"], result["boxes"], result["reused"]) == (4, {"person": 3}, True)
    assert result["boxes_by_size"]["small"] == result["boxes_by_condition"]["day"] == {"person": 3}
    sheet = cv2.imread(result["contact_sheet"]).astype(int)
    # The tag above the first pair's box, on each camera.
    for x in (4 + 60, 4 + 480 + 60):
        blue, green, red = np.median(sheet[26 + 33 : 26 + 44, x : x + 30], axis=(0, 1))
        assert green > max(blue, red) + 80


def test_every_problem_is_named_in_one_pass_and_stops_a_stage(rgbt, data):
    write(data / "rgb/lonely.png", picture(0))
    write(data / "rgb/a.jpg", picture(1))
    write(data / "rgb/other.webp", b"")
    write(data / "thermal/d.png", (data / "thermal/d.png").read_bytes()[:200])
    (data / "thermal/gone.png").symlink_to("nowhere")
    boxes = {"a.png": [BOX], "b.png": [BOX, ("person", 5, 5, 5, 9)], "c.png": [], "ghost.png": [BOX]}
    write(data / "labels.json", coco(boxes))
    write(data / "split.json", {"train": ["b", "c", "missing"]})
    done = rgbt("check", "--data", data, "--json")
    named = [
        "lonely.png",
        "a.jpg",
        "other.webp",
        "d.png",
        "gone.png",
        "annotation 3",
        "ghost.png",
        "'missing'",
    ]
    assert done.status == 2 and len(done.json["problems"]) == len(named)
    assert all(name in done.err for name in named)
    assert rgbt("split", "--data", data).status == 2
    skipping = rgbt("check", "--data", data, "--set", "data.skip_problems=true", "--json")
    assert (skipping.status, skipping.json["pairs"], skipping.json["boxes"]) == (0, 2, {"person": 1})


def test_only_what_changed_is_read_again(data, monkeypatch):
    spec, decoded, decode = spec_for(data), [], images.decode
    monkeypatch.setattr(images, "decode", lambda path: decoded.append(path) or decode(path))

    def prints():
        decoded.clear()
        with check.usable(spec) as summary:
            return summary["fingerprints"]

    assert check.staleness(spec) == "not made yet" and not spec.workspace.exists()
    first = prints()
    assert len(decoded) == 8 and check.staleness(spec) is None

    write(data / "labels.json", coco({"a.png": [BOX]}))
    os.utime(data / "rgb/a.png")
    assert check.staleness(spec) == "files changed"
    second = prints()
    assert decoded == [] and second["images"] == first["images"] and second["labels"] != first["labels"]

    write(data / "rgb/b.png", picture("new"))
    assert prints()["images"] != first["images"] and decoded == [str(data / "rgb/b.png")]


def test_a_workspace_inside_the_data_is_not_data(rgbt, tmp_path):
    write_pairs(tmp_path, "ab")
    assert rgbt("init", "--data", ".").status == 0
    assert rgbt("check", "--json").json["reused"]


def test_nothing_is_written_into_a_data_folder_called_data(rgbt, tmp_path):
    write_pairs(tmp_path / "data", "a")
    assert rgbt("check", "--data", "data", "--workspace", ".").status == 2
    assert sorted(os.listdir(tmp_path / "data")) == ["rgb", "thermal"]


def test_a_damaged_cache_is_rebuilt(rgbt, data, tmp_path):
    rgbt("check", "--data", data)
    write(next(tmp_path.glob("workspace/data/*.sqlite")), b"junk" * 999)
    write_pairs(data, "e")
    assert rgbt("check", "--data", data, "--json").json["pairs"] == 5


@pytest.mark.parametrize("folder", ["my: #data", "1e3", "null", "東京"])
def test_init_writes_a_short_spec_that_loads_and_never_overwrites(rgbt, tmp_path, folder):
    root = write_pairs(tmp_path / folder, "ab")
    write(root / "labels/a.txt", yolo([BOX]))
    assert rgbt("init", "--data", root, "--set", "split.seed=3", "--set", "train.epochs=2").status == 0
    text = (tmp_path / "experiment.yaml").read_text()
    spec = load_spec(tmp_path / "experiment.yaml")
    assert (spec.data.root, spec.split.seed, spec.train.epochs) == (root, 3, 2)
    assert "# rename: {0: NAME}" in text and "model:" not in text and len(text.splitlines()) < 15
    assert rgbt("init", "--data", root).status == 2 and (tmp_path / "experiment.yaml").read_text() == text


def test_init_keeps_the_preset_and_names_what_is_wrong(rgbt, tmp_path):
    root = write_pairs(tmp_path / "rig", "ab")
    write(root / "rgb/alone.png", picture("alone"))
    done = rgbt("init", "--data", root, "--preset", "small", "--spec", "my spec.yaml")
    assert load_spec("my spec.yaml").preset == "small"
    assert "alone.png" in done.out and "`rgbt check --spec 'my spec.yaml'`" in done.out
