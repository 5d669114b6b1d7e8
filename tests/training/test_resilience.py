"""Stopping, resuming, diverging, and training in several processes."""

import errno
import os
import shutil
import signal
from pathlib import Path

import pytest
import torch

from pipelines import InputError, RgbtError, load_spec, train
from pipelines.data.scene import RGB_TO_THERMAL
from pipelines.errors import Diverged
from pipelines.models.checkpoint import read_weights
from pipelines.runs import Run
from pipelines.training import learner, state
from pipelines.training.fit import memory_explained
from pipelines.training.supervisor import Supervisor


@pytest.fixture
def spec(scene, tmp_path):
    """MFB's dropout and the weight average both have state that resuming must bring back."""
    settings = {"model.fusion": "mfb", "model.input_wh": [64, 64], "train.epochs": 3, "train.average": 0.3}
    places = {"workspace": tmp_path, "data.root": scene, "register.homography": RGB_TO_THERMAL.tolist()}
    return load_spec(None, {"preset": "demo", "train.device": "cpu", **settings, **places})


def stop_at(monkeypatch, step, number=signal.SIGTERM):
    begin = Supervisor.before_train_iter

    def signalling(self, runner, **others):
        begin(self, runner, **others)
        if self.updater.steps_done + 1 == step:
            os.kill(os.getpid(), number)

    monkeypatch.setattr(Supervisor, "before_train_iter", signalling)


def stopped(spec, monkeypatch, *steps):
    for step, number in zip(steps, (signal.SIGTERM, signal.SIGINT), strict=False):
        with monkeypatch.context() as patch, pytest.raises(RgbtError, match=f"Stopped at step {step} "):
            stop_at(patch, step, number)
            train(spec)
    (folder,) = (spec.workspace / "runs").iterdir()
    return folder


def outcome(result):
    run = Run(Path(result["folder"]))
    history = [{**row, "seconds": 0} for row in run.history]
    return run.weights("best").read_bytes(), run.weights("last").read_bytes(), history


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_a_resumed_run_ends_bit_identical(spec, monkeypatch, optimizer, capfd):
    spec = spec.changed({"train.optimizer": optimizer})
    folder = stopped(spec, monkeypatch, 2, 11)
    resumed = train(spec)
    assert "Resuming at step 11" in capfd.readouterr().err
    assert outcome(resumed) == outcome(train(spec.changed({"workspace": spec.workspace / "unbroken"})))
    assert not list(folder.glob("state*"))


def test_more_epochs_neither_continue_nor_overwrite(spec, monkeypatch):
    folder = stopped(spec, monkeypatch, 2)
    saved = (folder / "state.pt").read_bytes()
    assert train(spec.changed({"train.epochs": 1}))["folder"] != str(folder)
    assert (folder / "state.pt").read_bytes() == saved


def test_a_damaged_state_falls_back_to_the_one_before(spec, monkeypatch, capfd):
    folder = stopped(spec, monkeypatch, 2, 4)
    content = bytearray((folder / "state.pt").read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4096] = bytes(range(256)) * 16
    (folder / "state.pt").write_bytes(content)
    train(spec)
    told = capfd.readouterr().err
    assert "state.pt is damaged" in told and "Resuming at step 2" in told.partition("damaged")[2]


def test_a_full_disk_keeps_the_last_state(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    state.save_state(tmp_path, {"step": 1})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        state.save_state(tmp_path, {"step": 2})
    assert state.load_state(tmp_path)["step"] == 1
    assert [path.name for path in tmp_path.iterdir()] == ["state.pt"]


def spoil(monkeypatch, calls):
    render, count = learner.render, iter(range(10**6))

    def spoiled(*arguments):
        rgb, thermal = render(*arguments)
        return rgb * float("nan") if next(count) in calls else rgb, thermal

    monkeypatch.setattr(learner, "render", spoiled)


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_a_step_that_is_not_finite_is_skipped(spec, monkeypatch, optimizer):
    spoil(monkeypatch, {0, 7})
    run = Run(Path(train(spec.changed({"train.optimizer": optimizer}))["folder"]))
    assert all(tensor.isfinite().all() for tensor in read_weights(run.weights("last")).values())
    assert all(0 < row["loss"] < 10 for row in run.history)


def test_repeats_stop_the_run(spec, monkeypatch):
    spoil(monkeypatch, range(2, 99))
    with pytest.raises(Diverged, match="Lower the learning rate"):
        train(spec.changed({"train.epochs": 8}))
    assert not list(spec.workspace.glob("runs/*/*.safetensors"))


def test_out_of_memory_names_the_remedy(spec, monkeypatch):
    monkeypatch.setattr(learner, "render", lambda *arguments: torch.empty(2**55, dtype=torch.uint8))
    with pytest.raises(RgbtError, match=r"Lower train\.batch_size"):
        train(spec)


@pytest.mark.parametrize("text", ["CUDA error: out of memory", "CUDA error: CUBLAS_STATUS_ALLOC_FAILED"])
def test_so_does_a_gpu_that_another_process_has_filled(spec, text):
    with pytest.raises(RgbtError, match="Out of memory"), memory_explained(spec):
        raise RuntimeError(text)


def test_a_run_follows_one_cameras_frames_when_they_move(spec, scene, tmp_path):
    parts = {"data.rgb": scene / "rgb", "data.annotations": scene / "annotations.json"}
    spec = spec.changed({"data.root": None, **parts, "train.epochs": 1, "split.val": 0})
    spec = spec.changed({"workspace": tmp_path / "workspace"})
    train(spec.changed({"data.thermal": shutil.copytree(scene / "thermal", tmp_path / "before")}))
    result = train(spec.changed({"data.thermal": (tmp_path / "before").rename(tmp_path / "after")}))
    assert result["reused"] and result["val_ap50"] is None
    assert all(Path(pair.thermal.path).is_file() for pair in Run(Path(result["folder"])).dataset.pairs)


def test_two_processes_resume_train_and_score_each_pair_once(spec, monkeypatch, capfd):
    spec = spec.changed({"train.tensorboard": True})
    stopped(spec, monkeypatch, 4)
    result = train(spec, processes=2)
    run = Run(Path(result["folder"]))
    assert "Resuming at step 4" in capfd.readouterr().err
    assert result["processes"] == 2 and not result["reused"]
    assert [row["val_pairs"] for row in run.history] == [len(run.split.val)] * 3
    assert run.history[-1]["loss"] < run.history[0]["loss"]
    assert list(run.folder.glob("tensorboard/events*"))


def test_starting_from_a_run_inherits_what_it_trained_on(spec):
    first = train(spec.changed({"train.epochs": 1}))
    again = spec.changed(
        {
            "model.init_from": first["run"],
            "split.seed": 3,
            "split.val": 0.4,
            "train.epochs": 1,
            "train.lr": 1e-9,
        }
    )
    parent, child = Run(Path(first["folder"])), Run(Path(train(again)["folder"]))
    assert child.trained_on > parent.trained_on
    unseen = set(child.split.val) - set(parent.split.train)
    assert child.history[0].get("val_pairs", 0) == len(unseen) < len(child.split.val)
    with pytest.raises(InputError, match="no record of the frames"):
        train(again.changed({"model.init_from": str(parent.weights())}))
    name = "neck.fpn_convs.0.conv.weight"
    torch.testing.assert_close(read_weights(child.weights())[name], read_weights(parent.weights())[name])
