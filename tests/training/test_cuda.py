"""What only a GPU can show: that graphs and 16 bits change nothing that matters."""

from pathlib import Path

import numpy as np
import pytest
import torch

from pipelines import train
from pipelines.inference.backends.pytorch import TorchBackend
from pipelines.models.checkpoint import load_detector
from pipelines.runs import Run
from pipelines.training.fit import assemble
from pipelines.training.frames import FrameStore

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def store_of(run):
    return FrameStore(run.pairs("train"), run.rigs, run.card, 1e9)


def test_graphed_steps_follow_eager_ones(trained):
    losses = []
    for capture in (True, False):
        spec = trained.spec.changed({"train.device": "cuda", "train.lr": 1e-4})
        learner, updater, batches = assemble(spec, load_detector(trained), store_of(trained))
        learner._gradients.capture = capture
        losses.append([])
        for step in range(16):
            learner.aligned = step >= 8
            losses[-1].append(learner.train_step(batches.at(step), updater)["loss"].item())
        assert len(learner._gradients.graphs) == 2 * capture
    np.testing.assert_allclose(*losses, rtol=0.05)


def test_graphed_float16_inference_follows_the_cpu(trained):
    store = store_of(trained)
    gpu, cpu = (TorchBackend(load_detector(trained), device) for device in ("cuda", "cpu"))
    for index in range(6):
        images = store[index][None, ..., :3], store[index][None, ..., 3:]
        (boxes, scores), (true_boxes, true_scores) = gpu(*images), cpu(*images)
        np.testing.assert_allclose(scores, true_scores, atol=0.02)
        sure = true_scores.max(axis=2) > 0.3
        np.testing.assert_allclose(boxes[sure], true_boxes[sure], atol=1)


def test_a_run_on_the_gpu_learns(trained, tmp_path):
    result = train(trained.spec.changed({"train.device": "cuda", "workspace": tmp_path}))
    assert Run(Path(result["folder"])).history[-1]["val_ap50"] > trained.history[-1]["val_ap50"] - 0.1
