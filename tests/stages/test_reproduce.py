import csv
from functools import partial
from pathlib import Path

import pytest

from pipelines import load_spec
from pipelines.data.scene import RGB_TO_THERMAL, write_scene
from pipelines.errors import InputError
from pipelines.reporting.paper import accuracy_table
from pipelines.stages.paper import accuracy, grid, published, workers
from pipelines.stages.paper.grid import Cell, make_grid
from tests.jetson_stand_in import HOST, jetson, served_board  # noqa: F401

# ruff: noqa: F811


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reproduce")
    write_scene(folder / "data", pairs=12)
    (folder / "experiment.yaml").write_text(
        f"register: {{homography: {RGB_TO_THERMAL.tolist()}}}\n"
        "data: {root: data}\npreset: demo\nmodel: {input_wh: [64, 64]}\n"
        "train: {epochs: 1, device: cpu}\nbench: {seconds: 0, rounds: 2, pairs: 1}\n"
    )
    return folder


@pytest.fixture
def reproduce(rgbt, project):
    flags = "--spec", project / "experiment.yaml", "--seeds", 1, "--backbones", "resnet_mini", "--json"
    return lambda table, *more: rgbt("reproduce", table, *flags, *more)


def test_the_tables_share_their_runs(reproduce, project, jetson, monkeypatch):
    for table, rows in published.GRIDS.items():
        monkeypatch.setitem(
            published.GRIDS, table, [row for row in rows if row[0] not in ("add", "mul", "mfb")]
        )
    second = reproduce("table2", "--jobs", 1).json
    assert [(row["fusion"], row["gate"]) for row in second["rows"]] == published.GRIDS["table2"]
    assert second["setting"]["classes"] == ["car"] and "from random weights" in second["table"]["notes"][0]
    assert [row["paper"] for row in second["rows"][-2:]] == [0.748, 0.798]
    assert len(list(csv.reader(Path(second["files"][1]).read_text().splitlines()))) == 3

    first = reproduce("table1", "--jobs", 2)
    assert "1 of 3 trainings are already done" in first.err and "2 at once on cpu: about" in first.err
    assert first.json["rows"][-1]["runs"] == second["rows"][-2]["runs"]
    assert {Path(name).suffix for name in first.json["files"]} == {
        ".md",
        ".csv",
        ".tex",
        ".png",
        ".pdf",
        ".json",
    }

    monkeypatch.setattr("pipelines.models.export.onnx_graph", lambda detector, *_: repr(detector).encode())
    kit = reproduce("table3", "--device", "xavier")
    assert kit.status == 1 and len(list(Path(kit.json["kit"]).glob("*.onnx"))) == 4
    assert reproduce("table3", "--device", "xavier", "--host", HOST).status == 0
    rows = reproduce("table3").json["rows"]
    assert [row["device"] for row in rows] == ["cpu"] * 4 + ["xavier"] * 4 and len(jetson.calls) == 4
    assert [row["gate_overhead"] is not None for row in rows] == [row["gate"] for row in rows]
    assert rows[3]["gate_overhead"] == pytest.approx(rows[3]["network_ms"] / rows[2]["network_ms"] - 1)
    assert (rows[3]["paper_fps"], rows[6]["paper_fps"], rows[6]["fps"]) == (16.05, 1.05, 25)
    assert len(list((project / "workspace" / "runs").iterdir())) == 4
    assert not (project / "workspace" / "latest.json").exists()


def test_a_diverged_cell_is_recorded_and_not_trained_again(reproduce, monkeypatch, tmp_path):
    monkeypatch.setitem(published.GRIDS, "table2", [("add", False)])
    flags = "--workspace", tmp_path, "--set", "train.lr=1e30", "--set", "train.epochs=20"
    first, again = (reproduce("table2", *flags) for _ in range(2))
    assert first.status == 0 and first.json == again.json
    assert first.json["rows"][0]["diverged"] == [0] and first.json["rows"][0]["ap50"] is None
    assert "diverged" in first.json["table"]["rows"][0] and "1 of 1 trainings are already done" in again.err


def test_differences_are_paired_by_seed_and_leave_out_diverged_seeds():
    def outcome(score):
        return {"diverged": score is None, "run": "r", **dict.fromkeys(accuracy.PROTOCOLS, score)}

    scores = {False: (0.5, 0.6, 0.7, 0.2), True: (0.51, 0.62, 0.73, None)}
    outcomes = {Cell("resnet50", "bgf", g, s): outcome(scores[g][s]) for s in range(4) for g in scores}
    rows = accuracy.accuracy_rows("table2", outcomes)
    # Student's t for two degrees of freedom is 4.3027.
    expected = {"mean": 0.02, "margin": 4.3027 * 0.01 / 3**0.5, "seeds": 3}
    assert rows[1]["gate_difference"]["last"] == pytest.approx(expected, rel=1e-4)
    setting = {"data": "d", "classes": [], "pairs": {"train": 1, "val": 1, "test": 1}, "preset": "paper"}
    setting |= {"epochs": 12, "input_wh": (960, 800), "weights": {}, "seeds": 4, "near_duplicates": 0}
    row = accuracy_table("table2", rows, {**setting, "scored_on": "test"}).rows[1]
    assert (row[3], *row[-3:]) == ("62.0 ± 27.3 (1 of 4 diverged)", "+2.0 ± 2.5", "79.8", "+5.0")
    assert (
        "every figure is optimistic"
        in accuracy_table("table2", rows, {**setting, "scored_on": "val"}).notes[-1]
    )


def test_data_gets_the_papers_recipe(project):
    made = make_grid(
        load_spec(None, {"workspace": project / "workspace", "data.root": project / "data"}), None, None
    )
    assert [len(made.cells(table, 3)) for table in published.GRIDS] == [36, 48, 60]
    resnet, convnext = (made.spec_of(Cell(name, "mul", True, 2)) for name in made.backbones)
    assert (resnet.model.backbone, resnet.model.freeze_stem, resnet.model.drop_path) == (
        "resnet50.tv_in1k",
        True,
        0,
    )
    assert (convnext.model.freeze_stem, convnext.model.drop_path, convnext.train.seed) == (False, 0.4, 2)
    assert (convnext.train.epochs, convnext.model.input_wh, convnext.data.classes) == (
        12,
        (960, 800),
        ["car"],
    )


def test_no_data_gets_the_demo_in_a_workspace_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "ensure_scene", partial(grid.ensure_scene, pairs=2))
    made = make_grid(load_spec(None, {"workspace": tmp_path}), None, None)
    assert (made.spec.preset, made.backbones) == ("demo", ("resnet_mini", "convnext_mini"))
    assert made.spec.workspace != tmp_path and (made.spec.data.root / "annotations.json").is_file()


def test_slots_are_the_gpus_or_the_cores_that_memory_allows(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 4)
    assert workers.choose_slots(["cpu"], None, 1) == ["cpu"] * 4
    assert workers.choose_slots(["cpu"], None, 1e15) == ["cpu"]
    monkeypatch.setattr(workers, "local_device", lambda device: "cuda:0")
    monkeypatch.setattr(workers, "gpu_count", lambda: 2)
    assert workers.choose_slots(["auto"], None, 1) == ["cuda:0", "cuda:1"]
    assert workers.choose_slots(["cpu", "cuda"], None, 1) == ["cuda:0", "cuda:1"]
    assert workers.choose_slots(["cuda"], 3, 1) == ["cuda:0", "cuda:1", "cuda:0"]
    assert workers.choose_slots(["cuda:1"], None, 1) == ["cuda:1"]


@pytest.mark.parametrize(
    "flags",
    [
        ["table4"],
        ["table1", "--seeds", "0"],
        ["table1", "--device", "orin"],
        ["table2", "--backbones", "a,a"],
    ],
)
def test_bad_input_is_refused_before_any_work(rgbt, flags):
    assert rgbt("reproduce", *flags).status == 2
    assert not Path("workspace").exists()


def test_one_camera_alone_is_not_mistaken_for_no_data(tmp_path):
    spec = load_spec(None, {"workspace": tmp_path / "workspace", "data.thermal": tmp_path / "absent"})
    with pytest.raises(InputError, match="does not exist"):
        make_grid(spec, None, None)
