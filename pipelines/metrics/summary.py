"""Every figure that `eval` reports for one set of detections."""

from typing import Any

from pipelines.metrics.coco import coco_by_group, coco_matches, coco_summary
from pipelines.metrics.columns import DetectionColumns, Reference
from pipelines.metrics.kaist import miss_rates
from pipelines.metrics.threshold import at_threshold, best_threshold

PROTOCOLS = ("coco", "kaist")


def summarise(
    reference: Reference, detections: DetectionColumns, threshold: float | None = None
) -> dict[str, Any]:
    """`threshold` was chosen on other images. Without one, the best on these images is used."""
    classes = len(reference.classes)
    matches = coco_matches(reference.truth, detections, classes)
    score = best_threshold(matches) if threshold is None else threshold
    return {
        **coco_summary(matches, reference.classes),
        "images": len(reference.images),
        "detections": len(detections.score),
        "miss_rate": miss_rates(reference, detections),
        "by_condition": coco_by_group(matches, [image.condition for image in reference.images], classes),
        "by_sequence": coco_by_group(matches, [image.sequence for image in reference.images], classes),
        "threshold": None if score is None else at_threshold(matches, score),
    }
