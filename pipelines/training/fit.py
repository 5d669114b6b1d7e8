"""Training one prepared run, from its start or from where it stopped."""

import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil
import torch
from mmengine import dist

from pipelines import progress
from pipelines.errors import RgbtError
from pipelines.files import write_json
from pipelines.models.checkpoint import save_weights
from pipelines.models.detector import Detector
from pipelines.models.transfer import start_from
from pipelines.runs import Run
from pipelines.spec import Spec
from pipelines.training.batches import Batches
from pipelines.training.frames import FrameStore
from pipelines.training.learner import Learner
from pipelines.training.plan import schedule_for
from pipelines.training.processes import check_batch, process_device
from pipelines.training.runner import build_runner
from pipelines.training.signals import on_stop
from pipelines.training.state import load_state
from pipelines.training.supervisor import Supervisor
from pipelines.training.updater import Updater
from pipelines.training.validation import Validator

# The CPU's allocator, the CUDA driver, and cuDNN and cuBLAS each say it their own way.
_NO_MEMORY = re.compile("allocate memory|out of memory|ALLOC(ATION)?_FAILED")


def cache_bytes(spec: Spec) -> float:
    """This process's share of the memory for decoded frames."""
    gib = spec.train.cache_gib
    return (
        float(psutil.virtual_memory().available / 4 if gib is None else gib * 2**30) / dist.get_world_size()
    )


def assemble(spec: Spec, detector: Detector, store: FrameStore) -> tuple[Learner, Updater, Batches]:
    device = process_device(spec.train.device)
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    detector.to(device, memory_format=torch.channels_last).train()
    batches = Batches(store, spec.train, device.type == "cuda", dist.get_rank(), dist.get_world_size())
    width, height = batches.window_wh.tolist()
    learner = Learner(detector, (width, height), spec.train.compile)
    steps = schedule_for(spec.train, len(store)).steps
    return learner, Updater(detector, spec.train, steps, learner.dtype), batches


@contextmanager
def memory_explained(spec: Spec) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not isinstance(error, torch.OutOfMemoryError) and not _NO_MEMORY.search(str(error)):
            raise
        raise RgbtError(
            f"Out of memory with {spec.train.batch_size} pairs a step.",
            "Lower train.batch_size or the input size, or free the device and run the same command again.",
        ) from error


def fit(run: Run) -> dict[str, Any]:
    """Train, and write the weights and history into the run's folder."""
    spec, pairs = run.spec, run.pairs("train")
    check_batch(spec.train.batch_size, dist.get_world_size())
    schedule, state = schedule_for(spec.train, len(pairs)), load_state(run.folder)
    torch.manual_seed(spec.train.seed)
    pretrained = spec.model.pretrained and not (state or spec.model.init_from)
    detector = Detector(spec.model, len(run.card.classes), pretrained)
    if spec.model.init_from and not state:
        start_from(detector, run)

    budget = cache_bytes(spec) / (len(pairs) + len(run.split.val))
    with memory_explained(spec), tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        # Resuming advances the schedule without stepping the optimiser.
        warnings.filterwarnings("ignore", "Detected call of `scheduler.step")
        learner, updater, batches = assemble(
            spec, detector, FrameStore(pairs, run.rigs, run.card, budget * len(pairs))
        )
        supervisor = Supervisor(run, learner, updater, schedule, Validator(run, budget * len(run.split.val)))
        if state:
            updater.restore(state["updater"])
            supervisor.record = state["record"]
            progress.say(f"Resuming at step {updater.steps_done} of {schedule.steps}")
        logs = run.folder / "tensorboard" if spec.train.tensorboard else None
        runner = build_runner(learner, updater, batches, schedule.epochs, scratch, logs)
        runner.register_hook(supervisor)
        with (
            on_stop(lambda: setattr(supervisor, "stop_asked", True)),
            progress.bar("Training", schedule.steps, updater.steps_done) as supervisor.advance,
        ):
            runner.train()
        runner.visualizer.close()

    history, last = supervisor.record["history"], updater.result.state_dict()
    best = supervisor.record["best"] or {"epoch": schedule.epochs, "weights": last}
    if dist.is_main_process():
        save_weights(best["weights"], run.weights("best"))
        save_weights(last, run.weights("last"))
        write_json(run.folder / "history.json", history)
    seconds = sum(row["seconds"] for row in history)
    return {
        "epochs": schedule.epochs,
        "best_epoch": best["epoch"],
        "val_ap50": history[best["epoch"] - 1].get("val_ap50"),
        "seconds": seconds,
        "images_per_second": schedule.steps * spec.train.batch_size / seconds,
        "device": str(learner.device),
        "precision": str(learner.dtype).removeprefix("torch."),
        "processes": dist.get_world_size(),
    }
