"""The `visualize` stage: pictures of the worst frames, and the HTML report."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipelines import __version__, progress
from pipelines.data.images import read_frame
from pipelines.data.sampling import evenly
from pipelines.errors import InputError
from pipelines.files import fingerprint
from pipelines.parallel import ordered_map
from pipelines.portable.bundle import is_bundle
from pipelines.portable.rig import Rig
from pipelines.reporting.alignment import edge_overlay
from pipelines.reporting.drawing import encode, fitted
from pipelines.reporting.figures import PANEL_WH, detection_figure, fusion_figure, side_by_side
from pipelines.reporting.pages import embedded
from pipelines.reporting.report import ModelPart, Report, write_report
from pipelines.reporting.review import Review, worst_first
from pipelines.runs import Run
from pipelines.spec import Spec
from pipelines.stages.compare import paired_differences
from pipelines.stages.scoring.model import Location
from pipelines.stages.scoring.options import check_options
from pipelines.stages.scoring.pairs import Selection, select_together
from pipelines.stages.scoring.results import score_each, scores_fingerprint, stored_detections
from pipelines.workspace import Artifact

REPORT = "report.html"
EMBEDDED_FRAMES = 100
EMBEDDED_FUSIONS = 24
EMBEDDED_SIDE, LINKED_SIDE = 640, 416
OVERLAYS = 3


def visualize(
    spec: Spec,
    runs: Sequence[Run | Location] | Run | Location | None = None,
    subset: str | None = None,
    checkpoint: str = "best",
    score: float = 0.4,
    min_area: float = 150,
    frames: int = 12,
    pairs: Sequence[str] = (),
    device: str = "auto",
    spec_data: bool = False,
) -> dict[str, Any]:
    """Draw the `frames` worst pairs, or those named in `pairs`, with a row a run, and write the report."""
    check_options(subset, checkpoint)
    if not (0 <= score <= 1 and 0 <= min_area < np.inf and frames >= 0):
        raise InputError(
            "--score, --min-area or --frames is out of range.", "A score is 0 to 1; none is negative."
        )
    named: Sequence[Any] = [runs] if not runs or isinstance(runs, Run | Location) else runs
    selections = select_together(spec, named if runs else [None], subset, checkpoint, device, spec_data)
    first = selections[0]
    index = {pair.id: frame for frame, pair in enumerate(first.pairs)}
    if unknown := [name for name in pairs if name not in index]:
        raise InputError(
            f"--pair {unknown[0]}: not among the {first.subset} pairs.",
            f"Give an id such as {first.pairs[0].id}, or choose another --split.",
        )
    scores = score_each(selections)

    def build(folder: Path) -> dict[str, Any]:
        parts = [_part(*each) for each in zip(selections, scores, strict=True)]
        reviews = [part.review for part in parts]
        order = worst_first(reviews, score)
        drawn = {
            frame: f"{rank:03}-{re.sub(r'[^A-Za-z0-9_-]+', '_', first.pairs[frame].id)[-80:]}"
            for rank, frame in enumerate(dict.fromkeys([index[name] for name in pairs] or order[:frames]), 1)
        }
        for frame, stem in progress.track(drawn.items(), "Drawing"):
            figure = detection_figure(*_aligned(first, frame), reviews, frame, score, min_area)
            (folder / f"{stem}.jpg").write_bytes(encode(figure, quality=92))
        for number, (selection, part) in enumerate(zip(selections, parts, strict=True), 1):
            _explain(selection, part, drawn, folder, f"-fusion{number if len(parts) > 1 else ''}.jpg")
        report = Report(parts, _gallery(first, order, folder), score, _overlays(first))
        report.rigs = {name: rig.to_dict() for name, rig in first.data.rigs.items() if not rig.passes_through}
        if len(parts) > 1 and scores[0]["boxes"]:
            report.comparison = paired_differences(spec.workspace, selections, scores)
        write_report(folder / REPORT, report)
        return {"files": [REPORT, *sorted(path.name for path in folder.glob("*.jpg"))]}

    folder = _folder(spec.workspace, selections, scores)
    settings = {
        "score": score,
        "min_area": min_area,
        "frames": frames,
        "pairs": list(pairs),
        "version": __version__,
    }
    result = Artifact(folder, "visualize").ensure(settings, {"scores": scores_fingerprint(scores)}, build)
    files = [str(folder / name) for name in result["files"]]
    return {**result, "files": files, "report": files[0], "folder": str(folder)}


def _folder(workspace: Path, selections: list[Selection], scores: list[dict[str, Any]]) -> Path:
    variant = Path(scores[0]["folder"]).name
    member = selections[0].model.members[0]
    if len(selections) == 1 and not is_bundle(member.folder):
        return member.folder / "visualize" / variant
    return workspace / "visualize" / f"{variant}-{fingerprint([each['folder'] for each in scores])[:8]}"


def _part(selection: Selection, scores: dict[str, Any]) -> ModelPart:
    review = Review(scores["name"], selection.reference, stored_detections(selection, scores))
    run = next(iter(selection.model.runs), None)
    if run is None:
        return ModelPart(review, scores)
    # Reports get passed around, and the boards' addresses have no bearing on the figures.
    return ModelPart(review, scores, run.spec.plain(exclude={"bench"}, exclude_none=True), run.history)


def _raw(selection: Selection, frame: int) -> tuple[Rig, np.ndarray, np.ndarray]:
    pair = selection.pairs[frame]
    return selection.data.rigs[pair.rig], read_frame(pair.rgb, "rgb"), read_frame(pair.thermal, "thermal")


def _aligned(selection: Selection, frame: int) -> tuple[np.ndarray, np.ndarray]:
    return selection.model.members[0].card.align(*_raw(selection, frame))


def _explain(selection: Selection, part: ModelPart, drawn: dict[int, str], folder: Path, ending: str) -> None:
    """Write the gates' maps and the fused image, which only a two-camera run in PyTorch can give."""
    member = selection.model.members[0]
    if is_bundle(member.folder) or len(member.card.cameras) < 2:
        return
    for frame, stem in drawn.items():
        backend: Any = selection.model.loaded.backend
        seen = member.card.prepare(*_raw(selection, frame))
        if pictures := backend.explain(seen.rgb, seen.thermal):
            content = encode(
                fusion_figure(pictures, selection.pairs[frame].aligned_wh, part.review.name), quality=80
            )
            (folder / f"{stem}{ending}").write_bytes(content)
            if len(part.fusion) < EMBEDDED_FUSIONS:
                part.fusion[frame] = embedded(content)
    selection.model.unload()


def _gallery(selection: Selection, order: list[int], folder: Path) -> list[str]:
    """Each frame's picture. The worst go inside the report; the rest lie beside it, to keep it small."""
    inside = set(order[:EMBEDDED_FRAMES])

    def picture(frame: int) -> str:
        side = EMBEDDED_SIDE if frame in inside else LINKED_SIDE
        content = encode(side_by_side(*_aligned(selection, frame), side), quality=75)
        if frame in inside:
            return embedded(content)
        (folder / "frames").mkdir(exist_ok=True)
        (folder / "frames" / f"{frame}.jpg").write_bytes(content)
        return f"frames/{frame}.jpg"

    return list(progress.track(ordered_map(picture, range(len(order))), "Gallery", len(order)))


def _overlays(selection: Selection) -> dict[str, str]:
    frames = evenly(range(len(selection.pairs)), OVERLAYS)
    pictures = {selection.pairs[frame].id: edge_overlay(*_aligned(selection, frame)) for frame in frames}
    return {name: embedded(encode(fitted(picture, PANEL_WH))) for name, picture in pictures.items()}
