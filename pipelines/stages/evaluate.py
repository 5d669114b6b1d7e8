"""The `eval` stage: detect on held-out pairs, score, and keep the detections as COCO JSON."""

from collections.abc import Sequence
from typing import Any

from pipelines.metrics.kaist import require_person
from pipelines.runs import Run
from pipelines.spec import Spec
from pipelines.stages.scoring.files import score_files
from pipelines.stages.scoring.model import Location, find_model
from pipelines.stages.scoring.options import check_options
from pipelines.stages.scoring.pairs import find_data, select
from pipelines.stages.scoring.results import score


def evaluate(
    spec: Spec,
    run: Run | Location | None = None,
    model: Location | Sequence[Location] | None = None,
    subset: str | None = None,
    checkpoint: str = "best",
    protocol: str = "coco",
    drop: str | None = None,
    shift: int = 0,
    backend: str | None = None,
    device: str = "auto",
    spec_data: bool = False,
    annotations: Location | None = None,
    detections: Location | None = None,
) -> dict[str, Any]:
    """Score a run, a bundle (`model`), or the files `annotations` and `detections`.

    A model is scored on its run's frozen pairs; `spec_data` scores it on the spec's data instead.
    """
    if annotations or detections:
        return score_files(annotations, detections, protocol)
    check_options(subset, checkpoint, protocol, drop)
    scored = find_model(spec.workspace, run, model, checkpoint, backend, device)
    selection = select(scored, find_data(spec, scored, spec_data), subset)
    if protocol == "kaist":
        require_person(selection.classes)
    return {**score(selection, drop, shift), "protocol": protocol}
