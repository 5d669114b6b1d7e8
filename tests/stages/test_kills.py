"""SIGKILL each stage at random moments; a rerun must leave what an unbroken one does.

RGBT_KILLS sets the moments for each stage. Children fork from a server that has done the slow imports.
"""

import multiprocessing
import os
import random
import shutil
import time

import pytest

import pipelines
from pipelines.data.scene import write_scene

KILLS = int(os.environ.get("RGBT_KILLS", "5"))
STAGES = ["check", "register", "split", "train", "evaluate", "bench", "visualize", "export"]
# These hold times, or the moment of writing. They must exist, but may differ.
TIMED = ("manifest.json", "history.json", "bench.json", "report.html")
CHILD = """
import pipelines
from pipelines.training import supervisor
supervisor.SAVE_EVERY_S = 0.1
getattr(pipelines, stage)(spec, *[spec.workspace / "bundle"] * (stage == "export"), **options)
"""


def start(context, stage, spec):
    options = {"bench": {"memory": False}, "visualize": {"frames": 1}}.get(stage, {})
    child = context.Process(target=exec, args=(CHILD, {"stage": stage, "spec": spec, "options": options}))
    child.start()
    return child


def finish(context, stage, spec):
    child = start(context, stage, spec)
    began = time.monotonic()
    child.join()
    assert child.exitcode == 0
    return time.monotonic() - began


def contents(folder):
    files = [
        path
        for path in folder.rglob("*")
        if path.is_file() and "/." not in str(path.relative_to(folder.parent))
    ]
    return {str(path.relative_to(folder)): path.name in TIMED or path.read_bytes() for path in files}


@pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")
def test_every_stage_survives_being_killed(tmp_path):
    context, rng = multiprocessing.get_context("forkserver"), random.Random(0)
    context.set_forkserver_preload(
        [
            "pipelines.training.fit",
            "pipelines.stages.run",
            "pipelines.stages.export",
            "pipelines.models.export",
            "pipelines.inference.backends.openvino",
            "pipelines.portable.onnx_session",
            "matplotlib.figure",
            "torch._dynamo",
            "onnx",
        ]
    )
    write_scene(tmp_path / "rig", pairs=30)
    workspace, before = tmp_path / "workspace", tmp_path / "before"
    workspace.mkdir()
    model = {"preset": "demo", "model.input_wh": [64, 64], "model.fusion": "mfb", "train.epochs": 3}
    places = {"workspace": workspace, "data.root": tmp_path / "rig", "train.device": "cpu"}
    spec = pipelines.load_spec(None, {**model, **places, "bench": {"seconds": 0.1, "rounds": 1, "pairs": 2}})
    for stage in STAGES:
        shutil.rmtree(before, ignore_errors=True)
        shutil.copytree(workspace, before)
        seconds, expected = finish(context, stage, spec), contents(workspace)
        for _ in range(KILLS):
            shutil.rmtree(workspace)
            shutil.copytree(before, workspace)
            child = start(context, stage, spec)
            child.join(rng.uniform(0, seconds))
            child.kill()
            child.join()
            finish(context, stage, spec)
            found = contents(workspace)
            assert not {name for name in found | expected if found.get(name) != expected.get(name)}, stage
