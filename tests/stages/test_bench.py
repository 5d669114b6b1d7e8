import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from pipelines import bench, load_spec
from pipelines.files import read_json, write_json
from pipelines.runs import Run
from tests.jetson_stand_in import HOST, MADE_UP_LOG, jetson, served_board  # noqa: F401

# ruff: noqa: F811

BRIEF = {"bench.seconds": 0, "bench.rounds": 3, "bench.pairs": 2}


@pytest.fixture(scope="module")
def run(trained, tmp_path_factory):
    """A copy of the shared run, in a workspace with an awkward name."""
    folder = tmp_path_factory.mktemp("bench") / """it's a "work space\"""" / "runs" / trained.name
    shutil.copytree(trained.folder, folder, ignore=shutil.ignore_patterns("bench", "eval"))
    return Run(folder)


@pytest.fixture(scope="module")
def spec(run):
    return load_spec(None, {**BRIEF, "workspace": run.folder.parents[1]})


@pytest.fixture
def command(rgbt, spec, run):
    brief = [part for key, value in BRIEF.items() for part in ("--set", f"{key}={value}")]
    return lambda *flags: rgbt("bench", "--workspace", spec.workspace, "--run", run.name, *brief, *flags)


def test_ours_beside_stock(command, bundle):
    result = command("--device", "cpu", "--baseline", "--model", bundle, "--no-memory", "--json").json
    ours, exported, stock, amp = result["rows"]
    assert [row["backend"] for row in (ours, stock, amp)] == ["pytorch", "stock fp32", "stock AMP"]
    assert exported["backend"].endswith(f"fp32 ({bundle.name})")
    for row in result["rows"]:
        assert 0 < row["median_ms"] <= row["p95_ms"] and row["frames"] == 3
        assert row["fps"] == pytest.approx(1000 / row["median_ms"])
        assert row["speedup"] == pytest.approx(stock["median_ms"] / row["median_ms"])
    assert list(ours["stages_ms"]) == ["read", "register", "fuse", "network", "nms"]
    assert None not in (*ours["stages_ms"].values(), ours["gate_share"])
    assert stock["stages_ms"]["nms"] is exported["stages_ms"]["fuse"] is stock["gate_share"] is None
    assert {"torch", "mmdet", "python"} <= set(result["hardware"]["versions"])


def test_a_bundle_needs_only_data_and_its_memory_is_its_own(rgbt, bundle, scene):
    flags = "--model", bundle, "--backend", "onnxruntime", "--set", "bench.seconds=0"
    assert "its run is needed" in rgbt("bench", *flags).err
    (row,) = rgbt("bench", *flags, "--data", scene, "--json").json["rows"]
    # This process holds PyTorch, which alone is larger.
    assert 20 < row["peak_mib"] < 250 and row["speedup"] is None


def test_the_baseline_refuses_a_bundle_with_other_weights(command, bundle, tmp_path):
    other = shutil.copytree(bundle, tmp_path / "other") / "bundle.json"
    description = read_json(other)
    description["origin"]["weights"] = "0" * 16
    write_json(other, description)
    refused = command("--baseline", "--model", other.parent)
    assert refused.status == 2 and "does not hold the best weights" in refused.err


def test_only_reuse_returns_a_stored_result(spec, run):
    first, again = (bench(spec, run, device="cpu", memory=False, reuse=True) for _ in range(2))
    assert not first["reused"] and again == {**first, "reused": True}
    assert bench(spec, run, device="cpu", memory=False)["rows"] != first["rows"]
    assert not bench(spec.changed({"bench.rounds": 2}), run, device="cpu", memory=False, reuse=True)["reused"]


def test_training(command):
    result = command("--train", "--device", "cpu", "--json").json
    assert result["training"] and [row["backend"] for row in result["rows"]] == ["pytorch"]


def test_a_board_over_ssh_then_a_failure_that_keeps_the_figure(command, jetson, run):
    shown = command("--device", "xavier", "--host", HOST)
    assert shown.status == 0 and len(jetson.calls) == 1
    assert all(
        text in shown.out for text in ("network only", "40.00", "Jetson-AGX, power mode MODE_15W_6CORE")
    )
    jetson.become("xavier", "[E] Building engine failed\n&&&& FAILED\n")
    failed = command("--device", "xavier", "--set", f"bench.hosts.xavier={HOST}", "--json")
    assert failed.status == 1 and "rows" not in failed.json
    assert "Building engine failed" in Path(failed.json["log"]).read_text()
    assert MADE_UP_LOG in (run.folder / "bench" / "xavier" / "result.txt").read_text()
    assert command("--device", "orin", "--host", HOST).status == 2


def test_a_bundle_goes_to_the_board_as_it_is(rgbt, bundle, jetson):
    before = sorted(bundle.rglob("*"))
    assert rgbt("bench", "--model", bundle, "--device", "xavier", "--host", HOST).status == 0
    assert (jetson.root / "received.onnx").read_bytes() == (bundle / "model.onnx").read_bytes()
    assert sorted(bundle.rglob("*")) == before


def test_without_a_board_there_is_a_kit_and_no_figure(command, jetson, tmp_path):
    refused = command("--device", "xavier", "--json")
    assert refused.status == 1 and "rows" not in refused.json
    kit = shutil.copytree(refused.json["kit"], tmp_path / "kit on the 'board'")
    instruction = refused.json["remedy"].split("on the board: ")[1].split("\n")[0]
    exports = " ".join(f"{name}={shlex.quote(value)}" for name, value in jetson.environment.items())
    subprocess.run(f"{exports} {instruction}", shell=True, cwd=kit, check=True, capture_output=True)
    result = kit / "result.txt"
    result.write_bytes(result.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    (row,) = command("--device", "xavier", "--result", result, "--json").json["rows"]
    assert (row["median_ms"], row["p95_ms"], row["fps"], row["network_only"]) == (40, 42.5, 25, True)
    assert command("--device", "orin", "--result", result).status == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--device", "nano"), "tx2, xavier, orin"),
        (("--device", "xavier", "--baseline"), "--baseline does not apply"),
        (("--device", "cpu", "--result", "a.txt"), "--result does not apply"),
        (("--train", "--compile"), "--compile does not apply"),
        (("--backend", "tensorrt"), "no back end"),
        (("--model", "nowhere"), "Nor is nowhere a bundle"),
    ],
)
def test_bad_flags(command, flags, message):
    refused = command(*flags)
    assert refused.status == 2 and message in refused.err
