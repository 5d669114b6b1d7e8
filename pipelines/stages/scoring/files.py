"""Scoring any tool's detections against an annotation file. Needs no workspace and writes nothing."""

from pathlib import Path
from typing import Any

from pipelines.errors import InputError
from pipelines.metrics.exchange import read_annotations, read_detections
from pipelines.metrics.kaist import require_person
from pipelines.metrics.summary import summarise
from pipelines.stages.scoring.options import check_options


def score_files(
    annotations: str | Path | None, detections: str | Path | None, protocol: str = "coco"
) -> dict[str, Any]:
    check_options(protocol=protocol)
    if annotations is None or detections is None:
        raise InputError(
            "--annotations and --detections go together.",
            "Give both. To score a model on other labels, use --set data.annotations=FILE.",
        )
    truth = read_annotations(Path(annotations))
    if protocol == "kaist":
        require_person(truth.reference.classes)
    result = summarise(truth.reference, read_detections(Path(detections), truth))
    if result["threshold"]:
        result["threshold"]["chosen_on"] = "scored"
    return {"name": Path(detections).name, "protocol": protocol, **result}
