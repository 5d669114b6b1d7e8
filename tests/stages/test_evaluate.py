"""`eval`, `compare` and `visualize`, as commands."""

import csv
import shutil
from pathlib import Path

import cv2
import pytest

from benchmarks.scoring import pycocotools_figures, twelve_figures
from tests.stages.blobs import AWKWARD, load_blobs, write_data, write_run

ONE, HALF = pytest.approx(1), pytest.approx(51 / 101)
AS_IT_IS = "--set", "register.method=none"


@pytest.fixture
def data(tmp_path):
    return write_data(tmp_path / "data")


@pytest.fixture
def make_run(tmp_path, data, monkeypatch):
    monkeypatch.setattr("pipelines.inference.model.load_model", load_blobs)
    return lambda name="warm", **options: write_run(tmp_path / "workspace", data, name, **options)


def test_a_run_is_scored_on_its_frozen_test_pairs(rgbt, make_run, tmp_path):
    make_run()
    (tmp_path / "experiment.yaml").write_text("data: {root: elsewhere}")
    result = rgbt("eval", "--json").json
    assert (result["split"], result["images"], result["ap"]) == ("test", 20, ONE)
    assert (result["optimistic"], result["near_duplicates"]) == (False, 3)
    named = rgbt("eval", "--data", "data", "--set", "split.test=0.5", "--json").json
    assert named == {**result, "reused": True}


def test_the_threshold_comes_from_val(rgbt, make_run):
    make_run(val=range(30, 40), test=range(20, 30))
    threshold = rgbt("eval", "--json").json["threshold"]
    # Patches brighten with their number, so every test score lies below val's lowest.
    assert (threshold["score"], threshold["chosen_on"]) == (pytest.approx(190 / 255), "val")
    assert threshold["recall"] == 0


def test_without_val_no_threshold_is_taken_from_test(rgbt, make_run):
    make_run(val=())
    assert rgbt("eval", "--json").json["threshold"] is None


def test_without_a_test_split_val_is_reported_as_optimistic(rgbt, make_run):
    make_run(test=())
    assert "Optimistic: there is no test split" in rgbt("eval").out
    assert rgbt("eval", "--split", "test").status == 2


def test_pairs_that_an_ancestor_trained_on_are_left_out(rgbt, make_run):
    make_run(inherited=range(20, 25))
    result = rgbt("eval", "--json").json
    assert (result["images"], result["excluded"]) == (15, 5)
    assert rgbt("eval", "--split", "all", "--json").json["images"] == 19
    result = rgbt("eval", "--split", "train", "--json").json
    assert (result["images"], result["optimistic"]) == (16, True)
    make_run("spoiled", inherited=range(20, 40))
    assert "trained on every test pair" in rgbt("eval", "--json").json["error"]


def test_a_covered_lens_is_no_leak(rgbt, make_run, data):
    for path in data.glob("rgb/*.png"):
        cv2.imwrite(str(path), cv2.imread(str(path)) * 0)
    make_run()
    result = rgbt("eval", "--json").json
    assert (result["images"], result["optimistic"]) == (20, False)


def test_variants_are_scored_and_stored_apart(rgbt, make_run):
    make_run()
    variants = (), ("--drop", "thermal"), ("--drop", "rgb"), ("--shift", 4), ("--checkpoint", "last")
    results = [rgbt("eval", *options, "--json").json for options in variants]
    # Moved by 4 of its 16 pixels, a box overlaps itself by 0.6.
    assert [(each["ap50"], each["ap75"]) for each in results] == [
        (ONE, ONE),
        (0, 0),
        (ONE, ONE),
        (ONE, 0),
        (HALF, HALF),
    ]
    assert results[-1]["by_condition"]["night"]["ap"] == 0
    assert len({each["folder"] for each in results}) == 5


def test_nothing_is_redone_until_the_weights_change(rgbt, make_run, monkeypatch):
    run = make_run()
    first = [rgbt(command, "--json").json for command in ("eval", "visualize")]
    with monkeypatch.context() as patch:
        patch.delattr("pipelines.inference.model.load_model")
        assert [rgbt(command, "--json").json for command in ("eval", "visualize")] == [
            {**each, "reused": True} for each in first
        ]
    run.weights().write_text("rgb")
    assert not rgbt("visualize", "--json").json["reused"]
    assert rgbt("eval", "--json").json["ap"] == HALF


def test_a_changed_frame_is_noticed_even_after_scoring(rgbt, make_run, data):
    make_run()
    rgbt("eval")
    shutil.copy(data / "rgb" / "001.png", data / "rgb" / "030.png")
    done = rgbt("eval")
    assert (done.status, "030.png" in done.err) == (2, True)


def test_other_data_is_matched_by_class_name_and_copied_training_frames_are_left_out(
    rgbt, make_run, data, tmp_path
):
    make_run()
    other = write_data(tmp_path / "other", 20, seed=1, classes=("bus", AWKWARD))
    shutil.copy(data / "thermal" / "003.png", other / "thermal" / "010.png")
    result = rgbt("eval", "--data", other, *AS_IT_IS, "--split", "all", "--json").json
    assert (result["ap"], result["excluded"], result["unscored_classes"]) == (ONE, 1, ["bus"])
    assert result["near_duplicates"] == 0
    strange = write_data(tmp_path / "strange", 20, seed=2, classes=("bus",))
    assert "no name in common" in rgbt("eval", "--data", strange, *AS_IT_IS, "--json").json["error"]


def test_training_frames_saved_again_count_as_near_duplicates(rgbt, make_run, data, tmp_path):
    make_run()
    again = shutil.copytree(data, tmp_path / "again")
    for path in again.glob("*/*.png"):
        cv2.imwrite(str(path), cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) + 1)
    result = rgbt("eval", "--data", again, *AS_IT_IS, "--split", "all", "--json").json
    assert (result["excluded"], result["near_duplicates"]) == (0, 16)


def test_moved_data_keeps_the_runs_split(rgbt, make_run, data, tmp_path):
    make_run()
    data.rename(tmp_path / "moved")
    assert rgbt("eval").status == 2
    result = rgbt("eval", "--data", "moved", *AS_IT_IS, "--json").json
    assert (result["images"], result["excluded"], result["ap"]) == (20, 0, ONE)


def test_new_labels_alone_apply_to_the_runs_own_test_pairs(rgbt, make_run, data, tmp_path):
    make_run()
    labels = (data / "annotations.json").read_text()
    (tmp_path / "fixed.json").write_text(labels.replace('"night"', '"dusk"'))
    result = rgbt("eval", "--set", "data.annotations=fixed.json", "--json").json
    assert (result["images"], list(result["by_condition"])) == (20, ["day", "dusk"])


def test_a_class_name_stays_text_everywhere(rgbt, make_run):
    run = make_run()
    assert f" {AWKWARD} " in rgbt("eval").out
    folder = run.folder / "eval" / "test"
    assert list(csv.reader((folder / "scores.csv").read_text().splitlines()))[2][:2] == ["class", AWKWARD]
    assert r"\textless{}b\textgreater{}=1+1\_\&" in (folder / "scores.tex").read_text()


@pytest.mark.parametrize(
    "options",
    [("--split", "tset"), ("--drop", "ir"), ("--shift", 96), ("--model", "nowhere"), ("--backend", "../x")],
)
def test_bad_options_are_refused(rgbt, make_run, options):
    make_run()
    assert rgbt("eval", *options).status == 2


def test_compare_tells_a_real_gain_from_none(rgbt, make_run):
    make_run("visible", camera="rgb"), make_run("warm"), make_run("twin", camera="rgb")
    result = rgbt("compare", "visible", "warm", "twin", "--json").json
    warm, twin = (row for row in result["differences"] if row["metric"] == "ap50")
    assert (warm["difference"], warm["verdict"]) == (pytest.approx(50 / 101), "better")
    assert 0 < warm["interval"][0] < warm["difference"] < warm["interval"][1]
    assert (twin["interval"], twin["verdict"]) == ([0, 0], "no clear difference")
    assert "worse" in rgbt("compare", "warm", "visible").out


def test_different_test_sets_are_refused(rgbt, make_run):
    make_run("first"), make_run("second", test=range(22, 40))
    for command in (("compare", "first", "second"), ("visualize", "--run", "first", "--run", "second")):
        done = rgbt(*command)
        assert (done.status, "20 and 18 pairs, 18 in common" in done.err) == (2, True)
    assert rgbt("compare", "first").status == 2


def test_visualize_draws_the_worst_frames_with_a_row_a_run(rgbt, make_run):
    make_run("visible", camera="rgb"), make_run("warm")
    files = rgbt("visualize", "--run", "visible", "--run", "warm", "--frames", 2, "--json").json["files"]
    figures = {Path(file).name: cv2.imread(file).astype(int) for file in files if "-0" in file[-8:]}
    assert list(figures) == ["001-021.jpg", "002-023.jpg"]
    blue, green, red = figures["001-021.jpg"].transpose(2, 0, 1)
    middle = len(red) // 2
    assert (green - red > 80)[:middle].any() and not (red - blue > 80)[:middle].any()
    assert (red - blue > 80)[middle:].any()


def test_visualize_hides_small_boxes_and_draws_named_pairs(rgbt, make_run):
    make_run()
    files = rgbt("visualize", "--pair", "030", "--min-area", 321, "--json").json["files"]
    assert [Path(file).name for file in files] == ["report.html", "001-030-fusion.jpg", "001-030.jpg"]
    assert cv2.imread(files[-1]).astype(int).std(axis=2).max() < 5
    assert rgbt("visualize", "--pair", "000").status == 2


def test_a_trained_run_and_its_bundle(rgbt, trained, scene, tmp_path):
    workspace = "--workspace", trained.folder.parents[1]
    result = rgbt("eval", "--run", trained.name, *workspace, "--json").json
    files = Path(result["folder"], "annotations.json"), Path(result["folder"], "detections.json")
    assert result["ap50"] > 0
    assert twelve_figures(result) == pytest.approx(pycocotools_figures(*files), abs=1e-9)
    assert any(
        "fusion" in file
        for file in rgbt("visualize", "--run", trained.name, *workspace, "--frames", 1, "--json").json[
            "files"
        ]
    )

    assert rgbt("export", "--run", trained.name, *workspace, "--out", "bundle").status == 0
    before = sorted((tmp_path / "bundle").rglob("*"))
    beside = rgbt("eval", "--model", "bundle", *workspace, "--json").json
    assert (beside["run"], beside["ap50"]) == (trained.name, pytest.approx(result["ap50"], abs=0.01))
    assert rgbt("eval", "--model", "bundle").status == 2
    alone = rgbt("eval", "--model", "bundle", "--data", scene, "--split", "all", "--json").json
    assert (alone["run"], alone["excluded"]) == (None, len(trained.split.train))
    assert sorted((tmp_path / "bundle").rglob("*")) == before


@pytest.mark.parametrize(("trained_on", "scored_on"), [("data", "written"), ("written", "data")])
def test_aligned_copies_of_training_pairs_are_left_out(rgbt, make_run, tmp_path, trained_on, scored_on):
    moved = "--set", "register.homography=[[1, 0, 2], [0, 1, 0], [0, 0, 1]]", "--set", "data.label_frame=rgb"
    assert rgbt("register", "--data", "data", *moved, "--out", "written").status == 0
    write_run(tmp_path / "workspace", tmp_path / trained_on, "warm")
    result = rgbt("eval", "--data", scored_on, *AS_IT_IS, "--split", "all", "--json").json
    assert (result["images"], result["excluded"]) == (24, 16)
    assert result["optimistic_because"].startswith("4 of these pairs were in the val split")
