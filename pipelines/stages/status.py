"""What is fresh or stale, and why. Nothing is made."""

from typing import Any

from pipelines.errors import InputError
from pipelines.files import read_json
from pipelines.runs import LATEST, Run, completed_runs
from pipelines.spec import Spec
from pipelines.stages import check, register, split
from pipelines.stages.run_plan import RunPlan, plan_run, training_settings
from pipelines.workspace import MANIFEST, Artifact, differences

PREPARATION = {"check": check, "register": register, "split": split}
AFTER_TRAINING = ("eval", "bench", "visualize")


def status(spec: Spec) -> dict[str, Any]:
    """`stages` maps each stage to `fresh` and, if it is not, the `reason`."""
    workspace, reasons = spec.workspace, {}
    completed = completed_runs(workspace)
    # The last run may have been deleted since.
    last = read_json(workspace / LATEST)["run"] if (workspace / LATEST).is_file() else None
    latest = next((each for each in completed if each.name == last), None)
    run, waiting = latest, None
    if spec.data.names_frames:
        for name, stage in PREPARATION.items():
            try:
                reasons[name] = stage.staleness(spec)
            except InputError as error:
                # Data that is away or broken is a state like any other, and the runs are still listed.
                reasons[name] = waiting or error.cause
            waiting = waiting or (reasons[name] and f"waits for {name}")
        run, reasons["train"] = (None, waiting) if waiting else _training(spec, latest)
    else:
        reasons["train"] = None if latest else "not made yet"
    for name in AFTER_TRAINING:
        made = run and any((run.folder / name).glob(f"*/{MANIFEST}"))
        reasons[name] = None if made else "not made yet" if run else "waits for train"

    runs = [{"run": each.name, "latest": each.name == last, **each.manifest["result"]} for each in completed]
    started = (workspace / "runs").glob("*/model.json")
    return {
        "workspace": str(workspace),
        "stages": {name: {"fresh": reason is None, "reason": reason} for name, reason in reasons.items()},
        "run": run and run.name,
        "runs": runs,
        "unfinished": sorted(path.parent.name for path in started if not (path.parent / MANIFEST).exists()),
    }


def _training(spec: Spec, latest: Run | None) -> tuple[Run | None, str | None]:
    try:
        plan = plan_run(spec)
    except InputError as error:
        return None, error.cause
    folder = spec.workspace / "runs" / plan.name
    reason = Artifact(folder).stale(plan.settings, plan.inputs)
    if reason is None:
        return Run(folder), None
    if (folder / "model.json").is_file():
        return None, reason if (folder / MANIFEST).is_file() else "started, but not finished"
    change = latest and _change(plan, latest)
    return None, f"{change} since {latest.name}" if latest and change else reason


def _change(plan: RunPlan, run: Run) -> str | None:
    """Another preset is named as one change, and not as every key that it sets."""
    now, before = plan.spec.preset, run.spec.preset
    if now == before:
        return Artifact(run.folder).stale(plan.settings, plan.inputs)
    rest = differences(training_settings(run.spec), training_settings(plan.spec.changed({"preset": before})))
    rest += differences(run.manifest["inputs"], plan.inputs)
    if plan.spec.model.realign != run.spec.model.realign:
        # The anchor is an input only with realignment, so it came or went with that.
        rest.remove("anchor")
    return f"{', '.join([f'preset ({before} to {now})', *rest])} changed"
