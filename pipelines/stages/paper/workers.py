"""Spreading a grid's trainings over the GPUs or the cores, and saying how long they will take."""

import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import psutil

from pipelines import progress
from pipelines.inference.hardware import gpu_count
from pipelines.isolated import Isolated
from pipelines.parallel import cores
from pipelines.reporting.tables import percent
from pipelines.spec import Spec
from pipelines.stages.measuring.options import local_device
from pipelines.stages.paper.cells import estimate_cells, train_cell
from pipelines.stages.paper.grid import MINI_BACKBONES, Cell, file_name

GIB = 1 << 30
# Generous allowances for a CPU training: its libraries, and a ResNet-50's activations for one input pixel.
PROCESS_BYTES, PIXEL_BYTES = 1.25 * GIB, 4000
START_AND_SCORE_S = 15
POLL_S = 0.2
Finished = tuple[Cell, dict[str, Any], float]


def choose_slots(devices: Sequence[str], jobs: int | None, cell_bytes: float) -> list[str]:
    """The device of each training that runs at once: one a GPU, or one a core as far as memory goes."""
    slots = []
    for device in devices:
        if device != "cpu" and local_device(device) != "cpu":
            slots += [device] if ":" in device else [f"cuda:{index}" for index in range(gpu_count())]
    slots = slots or ["cpu"] * max(1, min(cores(), int(psutil.virtual_memory().available / cell_bytes)))
    return [slots[index % len(slots)] for index in range(jobs)] if jobs else slots


def cell_bytes(spec: Spec, backbones: Sequence[str], input_wh: tuple[int, int]) -> float:
    width, height = spec.train.augment.crop_wh or input_wh
    share = 0.25 if set(backbones) <= set(MINI_BACKBONES) else 1
    return PROCESS_BYTES + share * PIXEL_BYTES * width * height * spec.train.batch_size


def _placed(spec: Spec, device: str, sharing: int) -> dict[str, Any]:
    cache_gib = spec.train.cache_gib
    if cache_gib is None and sharing > 1:
        cache_gib = psutil.virtual_memory().available / 4 / sharing / GIB
    return spec.changed({"train.device": device, "train.cache_gib": cache_gib}).plain()


def _threads(sharing: int) -> dict[str, str]:
    names = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
    return dict.fromkeys(names, str(max(1, cores() // sharing)))


def _estimates(specs: Mapping[Cell, Spec], slots: Sequence[str]) -> dict[Cell, float]:
    """Times a step of each backbone with a learnable operator and without, as a worker would run it."""

    def kind(cell: Cell) -> tuple[str, bool]:
        return cell.backbone, cell.fusion in ("mfb", "bgf")

    examples = {kind(cell): _placed(spec, slots[0], len(slots)) for cell, spec in specs.items()}
    if len(slots) == 1:
        seconds = estimate_cells(list(examples.values()))
    else:
        with Isolated(estimate_cells, {"specs": list(examples.values())}, _threads(len(slots))) as child:
            seconds = child.result()
    by_kind = dict(zip(examples, seconds, strict=True))
    return {cell: by_kind[kind(cell)] + START_AND_SCORE_S for cell in specs}


def _in_turn(specs: Mapping[Cell, Spec], device: str) -> Iterator[Finished]:
    for cell, spec in specs.items():
        start = time.monotonic()
        yield cell, train_cell(_placed(spec, device, 1)), time.monotonic() - start


def _at_once(specs: Mapping[Cell, Spec], slots: Sequence[str], logs: Path) -> Iterator[Finished]:
    waiting, free = deque(specs), deque(slots)
    running: dict[Cell, tuple[Isolated, str, float]] = {}
    logs.mkdir(parents=True, exist_ok=True)
    progress.say(f"Each training's progress is in {logs}")
    with ExitStack() as children:
        while waiting or running:
            while waiting and free:
                cell, device = waiting.popleft(), free.popleft()
                arguments = {"values": _placed(specs[cell], device, len(slots))}
                child = Isolated(train_cell, arguments, _threads(len(slots)), logs / f"{file_name(cell)}.txt")
                running[cell] = children.enter_context(child), device, time.monotonic()
            time.sleep(POLL_S)
            for cell in [cell for cell, (child, _, _) in running.items() if child.finished()]:
                child, device, start = running.pop(cell)
                free.append(device)
                yield cell, child.result(), time.monotonic() - start


def train_cells(specs: Mapping[Cell, Spec], slots: Sequence[str], logs: Path) -> dict[Cell, dict[str, Any]]:
    slots = slots[: len(specs)]
    progress.say("Timing a few steps")
    estimates = _estimates(specs, slots)
    progress.say(
        f"{len(specs)} trainings, {len(slots)} at once on {', '.join(dict.fromkeys(slots))}: about "
        f"{progress.duration(sum(estimates.values()) / len(slots))}. If stopped, the same command resumes."
    )
    outcomes, start, spent = {}, time.monotonic(), 0.0
    for cell, outcome, seconds in (
        _at_once(specs, slots, logs) if len(slots) > 1 else _in_turn(specs, slots[0])
    ):
        outcomes[cell], spent = outcome, spent + seconds
        total = sum(estimates.values()) * spent / sum(estimates[done] for done in outcomes) / len(slots)
        left = total - (time.monotonic() - start)
        ahead = f"; about {progress.duration(left)} left" if left > 1 and len(outcomes) < len(specs) else ""
        score = "diverged" if outcome["diverged"] else f"AP50 {percent(outcome['best'])}"
        progress.say(f"[{len(outcomes)}/{len(specs)}] {cell}: {score}{ahead}")
    return outcomes
