"""mmengine's Runner, assembled around a learner that is already built and on its device."""

import uuid
from importlib.util import find_spec
from multiprocessing import get_start_method
from pathlib import Path
from typing import Any

import torch
from mmengine import dist
from mmengine.model import MMDistributedDataParallel
from mmengine.runner import Runner

from pipelines.errors import InputError
from pipelines.training.batches import Batches
from pipelines.training.learner import Learner
from pipelines.training.updater import Updater

# These would wait for the device at every step, or save pickles; the supervisor does their work.
_UNUSED_HOOKS = ("runtime_info", "timer", "sampler_seed", "logger", "checkpoint")


class _Runner(Runner):
    def wrap_model(self, model_wrapper_cfg: Any, model: Learner) -> torch.nn.Module:
        """The stock method moves the model to any GPU that it finds, and cannot wrap one on a CPU."""
        return MMDistributedDataParallel(module=model) if dist.is_distributed() else model

    def _log_env(self, env_cfg: Any) -> None:
        """The run records its own environment; the stock method starts compilers to describe it."""

    def _init_model_weights(self) -> None:
        """The learner arrives with its weights, equal in every process."""


def build_runner(
    learner: Learner, updater: Updater, batches: Batches, epochs: int, scratch: str, tensorboard: Path | None
) -> Runner:
    if tensorboard and not find_spec("tensorboard"):
        raise InputError("train.tensorboard needs TensorBoard.", "pip install tensorboard")
    logs = [{"type": "TensorboardVisBackend", "save_dir": str(tensorboard)}] if tensorboard else None
    name = uuid.uuid4().hex
    runner = _Runner(
        learner,
        work_dir=scratch,
        train_dataloader=batches,
        train_cfg={"by_epoch": True, "max_epochs": epochs},
        optim_wrapper=updater,
        param_scheduler=updater.schedulers(),
        default_hooks=dict.fromkeys(_UNUSED_HOOKS),
        visualizer={"type": "Visualizer", "name": name, "vis_backends": logs, "save_dir": scratch},
        launcher="pytorch" if dist.is_distributed() else "none",
        env_cfg={"mp_cfg": {"mp_start_method": get_start_method(), "opencv_num_threads": -1}},
        randomness={"seed": 0},
        default_scope=None,
        log_level="ERROR",
        experiment_name=name,
    )
    batches.next_step = runner.train_loop._iter = updater.steps_done
    runner.train_loop._epoch = updater.steps_done // len(batches)
    return runner
