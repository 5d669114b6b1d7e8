"""The train stage: a spec in, a completed run out."""

import os
import tempfile
from pathlib import Path
from typing import Any

from pipelines import progress
from pipelines.data.records import Dataset
from pipelines.files import write_bytes, write_json
from pipelines.runs import LATEST, Run, completed_runs
from pipelines.spec import Spec
from pipelines.stages.run_plan import RunPlan, plan_run, write_spec
from pipelines.training.plan import schedule_for
from pipelines.workspace import Artifact, locked

FROZEN = ("dataset.json", "split.json", "rigs.json", "trained-on.json", "model.json")
TRAINED = ("best.safetensors", "last.safetensors", "history.json")


def train(spec: Spec, latest: bool = True, processes: int = 1) -> dict[str, Any]:
    """Train, resume or reuse the run that `spec` describes.

    With `latest`, later commands take this run by default. `processes` is how many GPUs share the work.
    """
    if "WORLD_SIZE" in os.environ and "RANK" in os.environ:
        return _in_group(spec)
    plan = plan_run(spec)
    if processes > 1 and _artifact(plan).stale(plan.settings, plan.inputs):
        from pipelines.training.processes import check_batch, launch

        check_batch(spec.train.batch_size, processes)
        with tempfile.TemporaryDirectory() as folder:
            write_spec(plan.spec, Path(folder) / "spec.yaml")
            launch(Path(folder) / "spec.yaml", spec.train.device, processes)
        return {**_lead(plan, latest), "reused": False}
    return _lead(plan, latest)


def _artifact(plan: RunPlan) -> Artifact:
    return Artifact(plan.spec.workspace / "runs" / plan.name)


def _in_group(spec: Spec) -> dict[str, Any]:
    """Under `torchrun` the first process prepares and writes; it tells the others which folder to train."""
    from mmengine import dist

    from pipelines.training.fit import fit
    from pipelines.training.processes import joined

    with joined(spec.train.device):
        if dist.is_main_process():
            result = _lead(plan_run(spec))
            dist.broadcast_object_list([None])
            return result
        while True:
            dist.broadcast_object_list(folder := [None])
            if folder[0] is None:
                return {}
            fit(Run(Path(folder[0])))


def _lead(plan: RunPlan, latest: bool = True) -> dict[str, Any]:
    artifact = _artifact(plan)
    folder = artifact.folder
    with locked(folder):
        reused = artifact.stale(plan.settings, plan.inputs) is None
        if reused:
            # The same frames may have moved since.
            run = Run(folder)
            result = run.manifest["result"]
            if _frame_paths(run.dataset) != _frame_paths(plan.dataset):
                plan.dataset.save(folder / "dataset.json")
                artifact.complete(plan.settings, plan.inputs, result, FROZEN + TRAINED)
        else:
            from pipelines.models.devices import pick_device
            from pipelines.training.state import discard_state

            twin = _twin(plan)
            if not twin:
                # Refused here, a wrong device leaves no unfinished run behind.
                pick_device(plan.spec.train.device)
            run = plan.freeze(folder)
            result = _copied(twin, run) if twin else _fitted(plan, run)
            artifact.complete(plan.settings, plan.inputs, result, FROZEN + TRAINED)
            discard_state(folder)
            reused = twin is not None
    if latest:
        with locked(plan.spec.workspace):
            write_json(plan.spec.workspace / LATEST, {"run": folder.name})
    return {"run": folder.name, "folder": str(folder), **result, "reused": reused}


def _frame_paths(dataset: Dataset) -> list[tuple[str, str]]:
    return [(pair.rgb.path, pair.thermal.path) for pair in dataset.pairs]


def _fitted(plan: RunPlan, run: Run) -> dict[str, Any]:
    from mmengine import dist

    from pipelines.training.fit import fit

    epochs = schedule_for(plan.spec.train, len(plan.split.train)).epochs
    width, height = run.card.input_wh
    work = f"{progress.counted(epochs, 'epoch')} on {progress.counted(len(plan.split.train), 'pair')}"
    progress.say(f"train: {run.name}, {work} at {width}x{height}")
    if plan.spec.preset == "paper":
        progress.say(
            "The paper preset adds gradient clipping to the paper's recipe, which can diverge without it."
        )
    dist.broadcast_object_list([str(run.folder)])
    return fit(run)


def _twin(plan: RunPlan) -> Run | None:
    """A completed run that differs only in what training never reads, and so has the same weights."""
    return next(filter(plan.trains_like, completed_runs(plan.spec.workspace)), None)


def _copied(twin: Run, run: Run) -> dict[str, Any]:
    progress.say(f"train: the training data is unchanged, so {run.name} takes the weights of {twin.name}")
    for name in (*TRAINED, "environment.json"):
        write_bytes(run.folder / name, (twin.folder / name).read_bytes())
    return dict(twin.manifest["result"])


def estimate_seconds(spec: Spec) -> float:
    """How long `train` would take here from the start, by timing a step; 0 if it is already done."""
    plan = plan_run(spec)
    if _twin(plan):
        return 0.0
    from pipelines.training.benchmark import step_seconds

    steps = schedule_for(spec.train, len(plan.split.train)).steps
    return steps * step_seconds(plan.spec, plan.pairs, plan.rigs, plan.card())
