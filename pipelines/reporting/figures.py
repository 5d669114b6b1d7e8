"""Pictures of one aligned pair: its boxes for several models, and what the fusion layers make of it."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from pipelines.portable.preprocess import fitted_wh
from pipelines.reporting.drawing import as_rgb, captioned, draw_boxes, draw_truth, fitted
from pipelines.reporting.review import Review

PANEL_WH = (640, 640)
LARGEST_PANEL_WH = (1280, 1280)


def side_by_side(rgb: np.ndarray, thermal: np.ndarray, side: int) -> np.ndarray:
    """RGB beside thermal, each shrunk to at most `side` pixels."""
    side = min(side, max(rgb.shape[:2]))
    return np.hstack([as_rgb(fitted(image, (side, side))) for image in (rgb, thermal)])


def detection_figure(
    rgb: np.ndarray, thermal: np.ndarray, reviews: Sequence[Review], frame: int, score: float, min_area: float
) -> np.ndarray:
    """A row a model, RGB beside thermal: truth in green, numbered predictions in red."""
    side = int(np.clip(max(rgb.shape[:2]), PANEL_WH[0], LARGEST_PANEL_WH[0]))
    panels = [fitted(image, (side, side)) for image in (rgb, thermal)]
    zoom, rows = panels[0].shape[1] / rgb.shape[1], []
    for review in reviews:
        classes, (truth, found) = review.reference.classes, review.boxes(frame, score, min_area)
        texts = [
            f"{number}: {f'{classes[label]} ' if len(classes) > 1 else ''}{confidence:.2f}"
            for number, (label, confidence) in enumerate(zip(found.labels, found.scores, strict=True), 1)
        ]
        truth = truth._replace(boxes=truth.boxes * zoom)
        row = np.hstack([draw_boxes(draw_truth(panel, truth), found.boxes * zoom, texts) for panel in panels])
        misses, false_alarms = review.errors(score)[:, frame]
        facts = [
            review.name,
            review.reference.images[frame].name,
            f"missed {misses}, false alarms {false_alarms}",
            f"drawn from score {score:.2f} and area {min_area:g}",
        ]
        rows.append(captioned(row, "  |  ".join(facts)))
    return np.vstack(rows)


def fusion_figure(pictures: Mapping[str, np.ndarray], frame_wh: Sequence[int], name: str) -> np.ndarray:
    """The gates' maps and the fused image side by side, from network-size pictures less their padding."""
    panels = []
    for kind, picture in pictures.items():
        width, height = fitted_wh(frame_wh, picture.shape[1::-1])
        panel, text = fitted(picture[:height, :width], PANEL_WH), f"{name}: fused image"
        if kind.startswith("gate_"):
            low, high = np.percentile(panel, [1, 99]) / 255
            text = f"{kind.removeprefix('gate_')} gate: {low:.2f} to {high:.2f} (dark 0, yellow 1)"
            panel = cv2.cvtColor(cv2.applyColorMap(panel, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB)
        panels.append(captioned(panel, text))
    return np.hstack(panels)
