"""The HTML report: one file that loads nothing from a network."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipelines import __version__
from pipelines.files import to_json, write_bytes
from pipelines.reporting.pages import embedded, render
from pipelines.reporting.plots import line_chart, pr_chart
from pipelines.reporting.review import SCORE_STEPS, Review
from pipelines.reporting.score_tables import caveats, comparison_table, score_table, scored_on

SEQUENCES_SHOWN = 30
_SVG = "image/svg+xml"


@dataclass
class ModelPart:
    """`scores` is eval's result. `fusion` holds a picture's address for some frames."""

    review: Review
    scores: dict[str, Any]
    spec: dict[str, Any] | None = None
    history: Sequence[dict[str, Any]] = ()
    fusion: dict[int, str] = field(default_factory=dict)


@dataclass
class Report:
    """`pictures` has an address for each frame's RGB beside thermal; `overlays` is by pair id."""

    models: list[ModelPart]
    pictures: list[str]
    score: float
    overlays: dict[str, str] = field(default_factory=dict)
    rigs: dict[str, Any] = field(default_factory=dict)
    comparison: dict[str, Any] | None = None


def write_report(path: Path, report: Report) -> None:
    page = render(
        "report.html",
        report=report,
        version=__version__,
        scored=scored_on(report.models[0].scores),
        first=report.models[0].scores,
        caveats=list(dict.fromkeys(note for part in report.models for note in caveats(part.scores))),
        tables=[score_table(part.scores, SEQUENCES_SHOWN) for part in report.models],
        comparison=report.comparison and comparison_table(report.comparison),
        pr_charts=_pr_charts(report.models),
        training_charts=_training_charts(report.models),
        data=_gallery_json(report),
    )
    write_bytes(path, page.encode())


def _pr_charts(models: list[ModelPart]) -> dict[str, str]:
    charts = {f"Precision and recall: {part.review.name}": part.scores["pr_curves"] for part in models}
    if len(models) > 1:
        means = {part.review.name: part.scores["pr_curve"] for part in models if part.scores["pr_curve"]}
        charts["Precision and recall, mean of the classes"] = means
    return {title: embedded(pr_chart(curves), _SVG) for title, curves in charts.items() if curves}


def _training_charts(models: list[ModelPart]) -> dict[str, str]:
    charts = {}
    for title, key, scale in (
        ("Training loss", "loss", 1),
        ("AP on val", "val_ap", 100),
        ("AP50 on val", "val_ap50", 100),
    ):
        lines = {
            part.review.name: ([row["epoch"] for row in rows], [scale * row[key] for row in rows])
            for part in models
            if (rows := [row for row in part.history if row.get(key) is not None])
        }
        if lines:
            charts[title] = embedded(line_chart(lines, xlabel="Epoch", ylabel=title), _SVG)
    return charts


def _gallery_json(report: Report) -> str:
    reference = report.models[0].review.reference
    frames = [
        {"name": name, "size": size_wh, "sequence": sequence, "condition": condition, "picture": picture}
        for (_, name, size_wh, sequence, condition), picture in zip(
            reference.images, report.pictures, strict=True
        )
    ]
    runs = [{**part.review.columns(), "fusion": part.fusion} for part in report.models]
    content = {"steps": SCORE_STEPS, "classes": reference.classes, "frames": frames, "runs": runs}
    # Inside a script element, only "<" can end the data early.
    return to_json(content).decode().replace("<", "\\u003c")
