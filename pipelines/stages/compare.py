"""The `compare` stage: is one model better than another, or is the difference noise?"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipelines import progress
from pipelines.errors import InputError
from pipelines.files import fingerprint
from pipelines.metrics import bootstrap
from pipelines.metrics.kaist import require_person
from pipelines.reporting.score_tables import comparison_table
from pipelines.reporting.tables import write_table
from pipelines.runs import Run
from pipelines.spec import Spec
from pipelines.stages.scoring.model import Location
from pipelines.stages.scoring.options import check_options
from pipelines.stages.scoring.pairs import Selection, select_together
from pipelines.stages.scoring.results import score_each, scores_fingerprint, stored_detections
from pipelines.workspace import Artifact

_FACTS = ("name", "ap", "ap50", "ap75", "miss_rate", "near_duplicates")
_CAVEATS = ("split", "images", "optimistic", "optimistic_because", "excluded", "unscored_classes")


def compare(
    spec: Spec,
    runs: Sequence[Run | Location],
    subset: str | None = None,
    checkpoint: str = "best",
    protocol: str = "coco",
    drop: str | None = None,
    shift: int = 0,
    device: str = "auto",
    spec_data: bool = False,
) -> dict[str, Any]:
    """Each run's or bundle's difference from the first, with a paired bootstrap interval."""
    check_options(subset, checkpoint, protocol, drop)
    if len(runs) < 2:
        raise InputError(
            "There is nothing to compare with.", "Name two or more runs; `rgbt status` lists them."
        )
    selections = select_together(spec, runs, subset, checkpoint, device, spec_data)
    if protocol == "kaist":
        require_person(selections[0].classes)
    return paired_differences(spec.workspace, selections, score_each(selections, drop, shift), protocol)


def paired_differences(
    workspace: Path, selections: list[Selection], scores: list[dict[str, Any]], protocol: str = "coco"
) -> dict[str, Any]:
    reference = selections[0].reference

    def build(folder: Path) -> dict[str, Any]:
        units = bootstrap.resampling_units([image.sequence for image in reference.images])
        weights = bootstrap.draw_weights(units)
        resample = bootstrap.resampled_miss_rate if protocol == "kaist" else bootstrap.resampled_ap
        baseline, *others = (
            resample(reference, stored_detections(*each), units, weights)
            for each in progress.track(zip(selections, scores, strict=True), "Resampling", len(scores))
        )
        if any(np.isnan(values[0]) for values in baseline.values()):
            raise InputError(
                "These pairs hold no box that counts.", "Compare on pairs with labelled objects."
            )
        counts = [each["near_duplicates"] for each in scores]
        result = {
            "baseline": scores[0]["name"],
            "runs": [{key: each[key] for key in _FACTS} for each in scores],
            "differences": [
                {"run": each["name"], **_difference(metric, baseline[metric], other[metric], units.number)}
                for each, other in zip(scores[1:], others, strict=True)
                for metric in baseline
            ],
            **{key: max(scores, key=lambda each: each["optimistic"])[key] for key in _CAVEATS},
            "near_duplicates": None if None in counts else max(counts),
            "unit": units.kind,
            "units": units.number,
            "resamples": bootstrap.RESAMPLES,
            "level": bootstrap.LEVEL,
        }
        write_table(comparison_table(result), folder / "comparison")
        return result

    settings = {"scores": [each["folder"] for each in scores], "protocol": protocol}
    folder = workspace / "compare" / fingerprint(settings)[:8]
    inputs = {"scores": scores_fingerprint(scores)}
    return {**Artifact(folder, "compare").ensure(settings, inputs, build), "folder": str(folder)}


def _difference(metric: str, baseline: np.ndarray, other: np.ndarray, units: int) -> dict[str, Any]:
    """The first element of each array is the figure itself; the rest are its resamples."""
    change = (other - baseline).round(12)  # or rounding noise could count as a difference
    interval = bootstrap.interval(change[1:], units)
    if interval is None:
        verdict = "too few pairs"
    elif interval[0] <= 0 <= interval[1]:
        verdict = "no clear difference"
    else:
        verdict = "better" if (interval[0] > 0) != (metric == "miss_rate") else "worse"
    figures = {"baseline_score": baseline[0], "score": other[0], "difference": change[0]}
    return {"metric": metric, **figures, "interval": interval, "verdict": verdict}
