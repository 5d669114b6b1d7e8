"""Writing truth and detections as COCO JSON. Images, classes and boxes are numbered from 1."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.files import write_json
from pipelines.metrics.columns import DetectionColumns, Reference, TruthColumns


def coco_document(
    images: list[dict[str, Any]], classes: Sequence[str], truth: TruthColumns
) -> dict[str, Any]:
    """`images` holds each image's fields, less its id."""
    truth = truth.per_class(len(classes))
    columns = {
        "id": np.arange(len(truth.label)) + 1,
        "image_id": truth.image + 1,
        "category_id": truth.label + 1,
        "bbox": truth.xywh,
        "area": truth.area,
        "iscrowd": truth.ignore.astype(int),
        "occlusion": truth.occlusion,
    }
    return {
        "images": [{"id": number, **image} for number, image in enumerate(images, 1)],
        "categories": [{"id": number, "name": name} for number, name in enumerate(classes, 1)],
        "annotations": _rows(columns),
    }


def write_annotations(path: Path, reference: Reference) -> None:
    images = [
        {"pair": name, "width": width, "height": height, "sequence": sequence, "condition": condition}
        for _, name, (width, height), sequence, condition in reference.images
    ]
    write_json(path, {"info": {}, **coco_document(images, reference.classes, reference.truth)}, indent=False)


def write_detections(path: Path, found: DetectionColumns) -> None:
    """A COCO results list, with the ids that `write_annotations` gives."""
    ids = {"image_id": found.image + 1, "category_id": found.label + 1}
    write_json(path, _rows({**ids, "bbox": found.xywh, "score": found.score}), indent=False)


def _rows(columns: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    values = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in values]
