"""Several processes: joining a `torchrun` group, and starting one on this machine."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import torch

from pipelines.errors import InputError, RgbtError
from pipelines.models.devices import pick_device
from pipelines.training.signals import on_stop


def process_device(name: str) -> torch.device:
    device = pick_device(name)
    if device.type == "cuda" and "LOCAL_RANK" in os.environ:
        return pick_device(f"cuda:{os.environ['LOCAL_RANK']}")
    return device


def check_batch(batch_size: int, processes: int) -> None:
    if batch_size % processes:
        raise InputError(
            f"train.batch_size is {batch_size}, which {processes} processes cannot share equally.",
            f"Set it to a multiple of {processes}.",
        )


@contextmanager
def joined(device_name: str) -> Iterator[None]:
    """Be part of the group that `torchrun` started."""
    device = process_device(device_name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    # The others wait while the first process reads and registers the data.
    torch.distributed.init_process_group(
        "nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=6)
    )
    try:
        yield
    finally:
        torch.distributed.destroy_process_group()


def launch(spec_file: Path, device_name: str, processes: int) -> None:
    """Run `rgbt train` on a spec under `torchrun`, from the spec's own folder."""
    if pick_device("cuda" if device_name == "auto" else device_name).type == "cuda":
        pick_device(f"cuda:{processes - 1}")
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = [*torchrun, f"--nproc-per-node={processes}", "-m", "rgbt_cli", "train", f"--spec={spec_file}"]
    with (
        subprocess.Popen(
            [sys.executable, *command], cwd=spec_file.parent, stdout=subprocess.DEVNULL
        ) as group,
        on_stop(group.terminate),
    ):
        status = group.wait()
    if status:
        raise RgbtError("Training stopped; the cause is printed above.", "The same command resumes it.")
