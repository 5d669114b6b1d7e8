"""What is fresh or stale, and why. Nothing is made."""

from typing import Any

from pipelines.runs import LATEST, Run, completed_runs, find_run
from pipelines.spec import Spec
from pipelines.stages import check, register, split
from pipelines.stages.run_plan import plan_run
from pipelines.workspace import MANIFEST, Artifact

PREPARATION = {"check": check, "register": register, "split": split}
AFTER_TRAINING = ("eval", "bench", "visualize")


def status(spec: Spec) -> dict[str, Any]:
    """`stages` maps each stage to `fresh` and, if it is not, the `reason`."""
    workspace, reasons = spec.workspace, {}
    latest = find_run(workspace) if (workspace / LATEST).is_file() else None
    run, waiting = latest, None
    if spec.data.names_frames:
        for name, stage in PREPARATION.items():
            reasons[name] = stage.staleness(spec)
            waiting = waiting or (reasons[name] and f"waits for {name}")
        run, reasons["train"] = (None, waiting) if waiting else _training(spec, latest)
    else:
        reasons["train"] = None if latest else "not made yet"
    for name in AFTER_TRAINING:
        made = run and any((run.folder / name).glob(f"*/{MANIFEST}"))
        reasons[name] = None if made else "not made yet" if run else "waits for train"

    runs = [
        {"run": each.name, "latest": bool(latest and latest.name == each.name), **each.manifest["result"]}
        for each in completed_runs(workspace)
    ]
    started = (workspace / "runs").glob("*/model.json")
    return {
        "workspace": str(workspace),
        "stages": {name: {"fresh": reason is None, "reason": reason} for name, reason in reasons.items()},
        "run": run and run.name,
        "runs": runs,
        "unfinished": sorted(path.parent.name for path in started if not (path.parent / MANIFEST).exists()),
    }


def _training(spec: Spec, latest: Run | None) -> tuple[Run | None, str | None]:
    plan = plan_run(spec)
    folder = spec.workspace / "runs" / plan.name
    reason = Artifact(folder).stale(plan.settings, plan.inputs)
    if reason is None:
        return Run(folder), None
    if (folder / "model.json").is_file():
        return None, reason if (folder / MANIFEST).is_file() else "started; `rgbt train` resumes it"
    change = latest and Artifact(latest.folder).stale(plan.settings, plan.inputs)
    return None, f"{change} since {latest.name}" if latest and change else reason
