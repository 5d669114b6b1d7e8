"""The predict stage: raw pairs in, COCO detections and annotated footage out."""

import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from pipelines import progress
from pipelines.data.layouts import Entry
from pipelines.data.pairing import Frames, is_video, stream_frames, stream_matches
from pipelines.data.video import expected_frames, video_fps
from pipelines.errors import InputError
from pipelines.inference.folders import locate_models
from pipelines.inference.model import MAX_STREAMS
from pipelines.inference.outputs import OutputFolder
from pipelines.inference.predictor import Predictor
from pipelines.parallel import cores, ordered_map
from pipelines.portable.boxes import Detections
from pipelines.portable.coco_stream import DETECTIONS, CocoStream
from pipelines.portable.frames import Frame, frame_size, in_frame, output_frame, require_cameras
from pipelines.portable.rig import Rig
from pipelines.reporting.drawing import encode
from pipelines.reporting.footage import VideoWriter, side_by_side
from pipelines.runs import find_run
from pipelines.spec import Spec

PICTURES, VIDEO, VIDEOS = "pictures", "annotated.mp4", "videos"
WORKERS = min(cores(), MAX_STREAMS)


class Seen(NamedTuple):
    """A raw pair and its detections in the aligned frame."""

    id: str
    rgb: Frame
    thermal: Frame
    found: Detections


def predict(
    spec: Spec,
    out: str | Path,
    model: str | Path | Sequence[str | Path] = (),
    frame: str | None = None,
    pictures: bool = True,
    draw_score: float = 0.3,
    min_score: float = 0.0,
    **loading: Any,
) -> dict[str, Any]:
    """Run `model` over `spec.data`. It is a bundle or a run, or several to fuse; by default the last run.

    `loading` is passed to `Predictor.load`.
    """
    matches = stream_matches(spec.data)
    has_rgb, has_thermal = map(bool, matches[0])
    sources = [entry for rgb, thermal in matches if (entry := rgb or thermal)]
    frame, footage = output_frame(frame, has_rgb), is_video(sources[0])
    annotated = [PICTURES if not footage else VIDEO if len(sources) == 1 else VIDEOS] * pictures
    folder = Path(out).expanduser().resolve()
    if any(folder == place for place in (spec.data.root, spec.data.rgb, spec.data.thermal)):
        raise InputError(f"{folder}: is the input.", "Choose another --out.")
    models = locate_models(spec.workspace, model) or [find_run(spec.workspace).folder]
    predictor = Predictor.load(models, throughput=footage or len(sources) > 1, **loading)
    require_cameras(predictor.model.card, has_rgb, has_thermal)
    for camera, present in (("rgb", has_rgb), ("thermal", has_thermal)):
        if not present and camera in predictor.model.card.cameras:
            progress.warn(f"there are no {camera} frames, so the model works from its other camera alone.")
    total = sum(expected_frames(clip.path) for clip in sources) if footage else len(sources)
    drawn = 0

    start = time.monotonic()
    shown = [(thermal if frame == "thermal" else rgb) for rgb, thermal in matches]
    file_names = {
        source.id: entry.id + Path(entry.path).suffix
        for source, entry in zip(sources, shown, strict=True)
        if entry
    }
    with OutputFolder(folder).writing("predict", [DETECTIONS, *annotated]) as scratch:
        results = _detected(predictor, stream_frames(matches, spec.data), min_score)
        if pictures and footage:
            results = _filmed(results, predictor, draw_score, scratch, sources)
        elif pictures:
            results = _pictured(results, predictor, draw_score, scratch / PICTURES)
        info = {"model": predictor.model.run_name, "frame": frame}
        # Closed here, so that no thread is still writing when a failure removes the scratch folder.
        with (
            closing(cast(Generator, results)),
            CocoStream(scratch / DETECTIONS, predictor.classes, info) as output,
        ):
            for seen in progress.track(results, "Detecting", total or None):
                drawn += int((seen.found.scores >= draw_score).sum())
                size_wh = frame_size(predictor.rig, frame, seen.rgb, seen.thermal)
                found = in_frame(seen.found, predictor.rig, frame)
                output.add(seen.id, size_wh, found, file_names.get(seen.id, ""))
    return {
        "pairs": output.images,
        "detections": output.detections,
        "drawn": drawn if pictures else None,
        "draw_score": draw_score,
        "frame": frame,
        "backend": predictor.model.backend.name,
        "pairs_per_second": output.images / (time.monotonic() - start),
        "files": [str(folder / name) for name in (DETECTIONS, *annotated)],
    }


def _detected(predictor: Predictor, pairs: Iterable[Frames], min_score: float) -> Iterator[Seen]:
    waiting: deque[Frames] = deque()

    def read() -> Iterator[Frames]:
        for pair in pairs:
            waiting.append(pair)
            yield pair

    def prepare(pair: Frames) -> Any:
        try:
            return predictor.model.prepare(predictor.rig, pair[1], pair[2])
        except InputError as error:
            if _swapped(predictor.rig, pair):
                raise InputError(
                    f"Pair '{pair[0]}': each frame has the size of the other camera's.",
                    "Swap --rgb and --thermal.",
                ) from None
            raise InputError(f"Pair '{pair[0]}': {error.cause}", error.remedy) from None

    for found in predictor.model.infer_stream(ordered_map(prepare, read(), WORKERS)):
        yield Seen(*waiting.popleft(), found.select(found.scores >= min_score))


def _swapped(rig: Rig, pair: Frames) -> bool:
    sizes = [frame.shape[1::-1] for frame in pair[1:] if frame is not None]
    return not rig.passes_through and rig.rgb_wh != rig.thermal_wh and sizes == [rig.thermal_wh, rig.rgb_wh]


def _drawn(seen: Seen, predictor: Predictor, draw_score: float) -> np.ndarray:
    shown = seen.found.select(seen.found.scores >= draw_score)
    return side_by_side(predictor.model.card, predictor.rig, seen.rgb, seen.thermal, shown)


def _pictured(
    results: Iterable[Seen], predictor: Predictor, draw_score: float, folder: Path
) -> Iterator[Seen]:
    def write(seen: Seen) -> Seen:
        path = folder / f"{seen.id}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(_drawn(seen, predictor, draw_score)))
        return seen

    return ordered_map(write, results, WORKERS)


def _filmed(
    results: Iterable[Seen], predictor: Predictor, draw_score: float, folder: Path, clips: Sequence[Entry]
) -> Iterator[Seen]:
    """One video for each clip. With several clips, a frame's id starts with its clip's."""
    by_id = {clip.id: clip for clip in clips}
    for name, frames in groupby(results, lambda seen: seen.id.rpartition("/")[0]):
        path = folder / VIDEO if len(clips) == 1 else folder / VIDEOS / f"{name or clips[0].id}.mp4"
        with VideoWriter(path, video_fps(by_id.get(name, clips[0]).path)) as video:

            def write(seen: Seen, video: VideoWriter = video) -> Seen:
                video.add(_drawn(seen, predictor, draw_score))
                return seen

            yield from ordered_map(write, frames, 1)
