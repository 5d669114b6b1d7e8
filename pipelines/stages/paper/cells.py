"""Training and scoring one cell of a grid."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pipelines.errors import Diverged
from pipelines.files import read_json, write_json
from pipelines.runs import Run
from pipelines.spec import Spec, build_spec
from pipelines.stages.evaluate import evaluate
from pipelines.stages.run_plan import RunPlan, plan_run, training_settings
from pipelines.stages.train import estimate_seconds, train
from pipelines.workspace import Artifact, locked

DIVERGED = "diverged.json"


def known_outcome(plan: RunPlan, spec: Spec) -> dict[str, Any] | None:
    """What became of this training before, if it ended. `plan` is any cell's: they share their data."""
    plan = replace(plan, spec=spec, settings=training_settings(spec))
    folder = spec.workspace / "runs" / plan.name
    if Artifact(folder).stale(plan.settings, plan.inputs) is None:
        return _scored(spec, train(spec, latest=False))
    return read_json(folder / DIVERGED) if (folder / DIVERGED).is_file() else None


def _scored(spec: Spec, trained: dict[str, Any]) -> dict[str, Any]:
    run = Run(Path(trained["folder"]))
    best, last = (evaluate(spec, run, checkpoint=each, device=spec.train.device) for each in ("best", "last"))
    validated = [row["val_ap50"] for row in run.history if row.get("val_ap50") is not None]
    return {
        "diverged": False,
        **{key: trained[key] for key in ("run", "folder", "epochs", "best_epoch")},
        "best_val": max(validated, default=None),
        "best": best["ap50"],
        "last": last["ap50"],
        **{key: best[key] for key in ("split", "pr_curve", "near_duplicates")},
    }


def train_cell(values: dict[str, Any]) -> dict[str, Any]:
    """Takes the spec as plain values, so that it can run in another process."""
    spec = build_spec(values)
    try:
        return _scored(spec, train(spec, latest=False))
    except Diverged as error:
        folder = spec.workspace / "runs" / plan_run(spec).name
        outcome = {"diverged": True, "run": folder.name, "cause": error.cause}
        with locked(folder):
            write_json(folder / DIVERGED, outcome)
        return outcome


def estimate_cells(specs: list[dict[str, Any]]) -> list[float]:
    return [estimate_seconds(build_spec(values)) for values in specs]
