import json
import shutil

import onnx
import pytest

from pipelines import Predictor
from pipelines.inference import export_checks
from pipelines.runs import Run


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_same_export_gives_the_same_bytes(rgbt, trained, bundle, tmp_path):
    done = rgbt("export", "--run", trained.folder, "--target", "tx2", "--out", "b")
    assert done.status == 0 and "python3 detect.py" in done.out
    assert files(tmp_path / "b") == files(bundle)


def test_a_graph_that_departs_from_pytorch_is_not_written(rgbt, trained, tmp_path, monkeypatch):
    real = export_checks.run_eager
    monkeypatch.setattr(export_checks, "run_eager", lambda *given: [each + 1 for each in real(*given)])
    done = rgbt("export", "--run", trained.folder, "--out", "b")
    assert done.status == 1 and "scores differ by 1" in done.err
    assert not (tmp_path / "b/model.onnx").exists()


def test_several_rigs_need_a_choice_and_a_bundles_can_be_replaced(rgbt, trained, bundle, tmp_path):
    run = shutil.copytree(trained.folder, tmp_path / "run")
    (run / "rigs.json").write_text(json.dumps({"default": trained.rigs["default"].to_dict(), "moved": {}}))
    done = rgbt("export", "--run", run, "--out", "b")
    assert done.status == 2 and "--rig (default, moved)" in done.err

    assert rgbt("export", "--model", bundle, "--rigs", run, "--rig", "moved", "--out", "b").status == 0
    assert Predictor.load("b", "onnxruntime").rig.passes_through
    assert rgbt("export", "--model", "b", "--rigs", trained.folder, "--out", "b").status == 0
    assert (tmp_path / "b/bundle.json").read_bytes() == (bundle / "bundle.json").read_bytes()


@pytest.mark.parametrize(
    "flags", [("--target", "nano"), ("--precision", "fp8"), ("--precision", "int8", "--target", "orin")]
)
def test_unknown_options_are_bad_input(rgbt, trained, flags):
    assert rgbt("export", "--run", trained.folder, "--out", "b", *flags).status == 2


def test_int8_is_measured_on_val_and_bounded(rgbt, trained, tmp_path, monkeypatch):
    quantise = pytest.importorskip("pipelines.inference.quantise")
    if not quantise.find_spec("nncf"):
        pytest.skip("needs the int8 extra")
    monkeypatch.setattr(quantise, "CALIBRATION_PAIRS", 8)
    done = rgbt(
        "export", "--run", trained.folder, "--precision=int8", "--max-ap-loss=10", "--out=b", "--json"
    )
    assert done.json["checks"]["openvino"]["pairs"] == len(trained.split.val)
    graph = onnx.load(tmp_path / "b/model.onnx").graph
    rounded = {node.output[0] for node in graph.node if node.op_type == "DequantizeLinear"}
    in_int8 = [node.name for node in graph.node if node.op_type == "Conv" and node.input[1] in rounded]
    assert any("backbone" in name for name in in_int8)
    assert not any(part in name for name in in_int8 for part in ("fusion", "gates", "tood_cls", "tood_reg"))

    scores = iter([0.5, 0.48, 0.48])
    monkeypatch.setattr(export_checks, "coco_scores", lambda *_: dict.fromkeys(("ap", "ap50"), next(scores)))
    monkeypatch.setattr(quantise, "quantise", lambda graph, pairs: graph)
    before = files(tmp_path / "b")
    done = rgbt("export", "--run", trained.folder, "--precision=int8", "--out=b")
    assert done.status == 1 and "2.00 AP points are lost on val, past the bound of 1" in done.err
    assert files(tmp_path / "b") == before


def test_lower_precision_needs_val_pairs(rgbt, trained, tmp_path):
    run = Run(shutil.copytree(trained.folder, tmp_path / "run"))
    run.split.val = []
    run.split.save(run.folder / "split.json")
    done = rgbt("export", "--run", run.folder, "--precision=bf16", "--out=b")
    assert done.status == 2 and "no val boxes" in done.err
