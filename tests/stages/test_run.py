"""What `rgbt run` redoes, and what an old run keeps."""

import json
import shutil

import cv2
import pytest
import yaml

import pipelines
from pipelines.data.scene import RGB_TO_THERMAL
from pipelines.stages.run_plan import plan_run

STAGES = {"register", "split", "train", "eval", "bench", "visualize"}


@pytest.fixture
def project(scene, tmp_path):
    shutil.copytree(scene, tmp_path / "rig")
    spec = {
        "data": {"root": "rig"},
        "register": {"homography": RGB_TO_THERMAL.tolist()},
        "preset": "demo",
        "model": {"input_wh": [64, 64], "fusion": "add"},
        "train": {"epochs": 1, "device": "cpu"},
        "bench": {"seconds": 0.1, "rounds": 1, "pairs": 2},
    }
    (tmp_path / "experiment.yaml").write_text(yaml.safe_dump(spec))
    return tmp_path


def redone(rgbt, *arguments):
    done = rgbt("run", "--json", *arguments)
    assert done.status == 0, done.err
    return {name for name, stage in done.json["stages"].items() if not stage["reused"]}


def move_a_box(project, subset):
    pair_id = json.loads((project / "workspace/split/split.json").read_text())[subset][0]
    path = project / "rig/annotations.json"
    labels = json.loads(path.read_text())
    image = next(image for image in labels["images"] if image["file_name"].startswith(pair_id + "."))
    next(box for box in labels["annotations"] if box["image_id"] == image["id"])["bbox"][2] -= 2
    path.write_text(json.dumps(labels))


def test_only_what_depends_on_a_change_is_redone(rgbt, project):
    assert redone(rgbt) == STAGES
    assert redone(rgbt) == set()
    assert all(stage["fresh"] for stage in rgbt("status", "--json").json["stages"].values())
    assert redone(rgbt, "--set", "train.cache_gib=0") == set()
    assert redone(rgbt, "--set", "bench.rounds=2") == {"bench"}

    stale = rgbt("status", "--json", "--set", "train.seed=1").json["stages"]
    assert stale["split"]["fresh"] and "train.seed changed" in stale["train"]["reason"]
    assert redone(rgbt, "--seed", 1) == {"train", "eval", "bench", "visualize"}

    move_a_box(project, "test")
    after_test_label = redone(rgbt)
    assert "eval" in after_test_label and not after_test_label & {"register", "train"}
    move_a_box(project, "train")
    after_train_label = redone(rgbt)
    assert "train" in after_train_label and "register" not in after_train_label

    picture = str(next((project / "rig/rgb").rglob("*.*")))
    cv2.imwrite(picture, cv2.imread(picture) // 2)
    assert "register" in redone(rgbt)


def test_an_old_run_keeps_its_own_test_pairs(rgbt, project):
    first = rgbt("train", "--json").json["run"]
    before = json.loads((project / "workspace/split/split.json").read_text())["test"]
    second = rgbt("train", "--json", "--set", "split.seed=5").json["run"]
    assert first != second
    assert json.loads((project / "workspace/split/split.json").read_text())["test"] != before
    scored = rgbt("eval", "--json", "--run", first, "--set", "split.seed=5").json
    images = json.loads((project / scored["folder"] / "annotations.json").read_text())["images"]
    assert sorted(image["pair"] for image in images) == sorted(before)


def test_a_moved_project_is_not_trained_again(rgbt, project, monkeypatch):
    rgbt("train")
    (project / "moved").mkdir()
    for name in ("rig", "workspace", "experiment.yaml"):
        (project / name).rename(project / "moved" / name)
    monkeypatch.chdir(project / "moved")
    assert rgbt("eval").status == 0
    assert rgbt("train", "--json").json["reused"]


def test_a_large_preset_on_a_cpu_says_how_long_and_names_small(rgbt, project):
    done = rgbt("train", "--preset", "default", "--backbone", "resnet_mini")
    assert "will take about" in done.err and "--preset small" in done.err


def test_status_takes_the_flags_of_run_and_outlives_lost_files(rgbt, project):
    def training(*flags):
        return rgbt("status", "--json", *flags).json["stages"]["train"]["reason"]

    run = rgbt("train", "--seed", 3, "--json").json
    assert training("--seed", 3) is None
    assert training("--preset", "small") == f"preset (demo to small), train.seed changed since {run['run']}"

    (project / "rig").rename(project / "away")
    away = rgbt("status", "--json").json
    assert "does not exist" in away["stages"]["check"]["reason"] and len(away["runs"]) == 1
    (project / "away").rename(project / "rig")
    shutil.rmtree(run["folder"])
    assert rgbt("status", "--json").json["runs"] == []


def test_a_wrong_device_leaves_no_unfinished_run(rgbt, project):
    assert rgbt("train", "--device", "cuda:99").status == 2
    assert rgbt("status", "--json").json["unfinished"] == []


def test_realignment_needs_no_training_and_travels_in_the_bundle(rgbt, trained, tmp_path):
    shutil.copytree(trained.spec.workspace, tmp_path / "workspace")
    spec = trained.spec.changed({"workspace": tmp_path / "workspace"})
    mended = pipelines.train(spec.changed({"model.realign": True}))
    assert mended["reused"] and mended["run"] != trained.name
    assert rgbt("export", "--out", "bundle").status == 0

    def ap(*options):
        return rgbt("eval", "--json", *options).json["ap"]

    clean = ap("--run", trained.name)
    assert ap("--shift", 9) == pytest.approx(clean, abs=0.02)
    assert ap("--shift", 9) != ap("--shift", 9, "--run", trained.name)
    assert ap("--shift", 9, "--model", "bundle") == pytest.approx(ap("--shift", 9), abs=0.005)
    assert pipelines.Predictor.load("bundle").model.card.realignment == pytest.approx((0, 0, 1), abs=0.5)


def test_boxes_follow_the_camera_that_they_were_drawn_on(trained):
    drawn_on = pipelines.check(trained.spec)["label_frame"]
    assert drawn_on in ("rgb", "thermal") and trained.card.anchor == drawn_on


@pytest.mark.parametrize(
    ("fusion", "chances", "optional"),
    [
        ("failover", 0.1, ["rgb", "thermal"]),
        ("failover", [0, 0.4], ["thermal"]),
        ("failover", [0, 0], []),
        ("rgb", [0.1, 0.4], []),
    ],
)
def test_only_a_camera_that_training_drops_may_be_absent(project, fusion, chances, optional):
    settings = {"model.fusion": fusion, "train.augment.camera_dropout": chances}
    plan = plan_run(pipelines.load_spec(project / "experiment.yaml", settings))
    assert plan.card().optional_cameras == optional


def test_a_stage_takes_the_specs_file(project):
    assert pipelines.check(project / "experiment.yaml")["pairs"] == 60
    with pytest.raises(pipelines.InputError, match="absent"):
        pipelines.check("absent.yaml")
