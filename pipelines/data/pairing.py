"""From a layout's files to pairs, for a data set or as a stream of frames."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pipelines import progress
from pipelines.data import matching, names, timing, video
from pipelines.data.images import read_frame
from pipelines.data.layouts import Entry, Layout, find_layout
from pipelines.data.listing import list_data
from pipelines.data.records import CAMERAS, Source
from pipelines.errors import InputError
from pipelines.parallel import ordered_map
from pipelines.spec.data import DataSpec

Match = tuple[Entry | None, Entry | None]
Frames = tuple[str, np.ndarray | None, np.ndarray | None]


def is_video(entry: Entry) -> bool:
    return names.extension(entry.path) in names.VIDEOS


def frame_id(clip: Entry, number: int, clips: int) -> str:
    return str(number) if clips == 1 else f"{clip.id}/{number}"


def pair_files(layout: Layout, data: DataSpec) -> list[tuple[Entry, Entry]]:
    """In recording order. What cannot be paired joins the layout's problems."""
    rgb, thermal = (layout.entries[camera] for camera in CAMERAS)
    if not rgb or not thermal:
        raise InputError("Only one camera has images.", "Give both --rgb and --thermal, or --data.")
    if is_video(rgb[0]) != is_video(thermal[0]):
        raise InputError("One camera has video and the other images.", "Give two of the same kind.")
    if layout.table:
        matches = matching.by_table(rgb, thermal, layout.table, layout.problems)
    elif data.pairing == "time" and not is_video(rgb[0]):
        rgb = list(filter(None, matching.unique(rgb, layout.problems).values()))
        matches = timing.by_time(rgb, thermal, data, layout.problems, layout.notes)
    else:
        matches = matching.by_name(rgb, thermal, layout.problems)
    if not matches:
        cause = layout.problems[0] if data.pairing == "time" or layout.table else "Their names differ."
        raise InputError(
            f"No file pairs up, such as {rgb[0].path} with {thermal[0].path}. {cause}",
            "Files pair by name, never by position. Otherwise use data.pairing=time or data.pair_table.",
            {"pairs": 0, "boxes": {}, "problems": layout.problems},
        )
    return sorted(matches, key=lambda match: names.natural(match[0].id))


def refusal(problems: list[str], shown: int = 10, details: dict[str, Any] | None = None) -> InputError:
    more = [f"and {len(problems) - shown} more (`rgbt check --json` lists all)"] * (len(problems) > shown)
    heading = f"The data has {len(problems)} problem{'s' * (len(problems) > 1)}:"
    return InputError(
        "\n  ".join([heading, *problems[:shown], *more]),
        "Correct them, or go on without those files and boxes: --set data.skip_problems=true",
        details or {"problems": problems},
    )


def stream_matches(data: DataSpec) -> list[Match]:
    """The files to read, in order, without opening any."""
    layout = find_layout(data, list_data(data))
    rgb, thermal = (layout.entries[camera] for camera in CAMERAS)
    matches: list[Match]
    if rgb and thermal:
        matches = list(pair_files(layout, data))
    else:
        alone = filter(None, matching.unique(rgb or thermal, layout.problems).values())
        ordered = sorted(alone, key=lambda entry: names.natural(entry.id))
        matches = [(entry, None) if rgb else (None, entry) for entry in ordered]
    if layout.problems and not data.skip_problems:
        raise refusal(layout.problems)
    for problem in layout.problems:
        progress.warn(f"skipped {problem}")
    return matches


def stream_frames(matches: list[Match], data: DataSpec) -> Iterator[Frames]:
    """Raw (id, rgb, thermal) in order; an absent camera is None."""
    if any(is_video(entry) for match in matches[:1] for entry in match if entry):
        return (frames for match in matches for frames in _video_frames(*match, len(matches), data))
    return filter(None, ordered_map(lambda match: _image_frames(*match, data), matches))


def _image_frames(rgb: Entry | None, thermal: Entry | None, data: DataSpec) -> Frames | None:
    named = rgb or thermal
    assert named
    try:
        first = read_frame(Source(rgb.path), "rgb") if rgb else None
        return named.id, first, read_frame(Source(thermal.path), "thermal") if thermal else None
    except InputError as error:
        if not data.skip_problems:
            raise
        progress.warn(f"skipped {error.cause}")
        return None


def _video_frames(rgb: Entry | None, thermal: Entry | None, clips: int, data: DataSpec) -> Iterator[Frames]:
    named = rgb or thermal
    assert named
    frames = video.timed_frames(named.path, "rgb" if rgb else "thermal")
    if not (rgb and thermal):
        for number, (_, frame) in enumerate(frames):
            yield frame_id(named, number, clips), frame if rgb else None, None if rgb else frame
        return
    partners = video.timed_frames(thermal.path, "thermal")
    missed = 0
    for number, (frame, partner) in enumerate(
        timing.pair_frames(rgb.path, thermal.path, frames, partners, data)
    ):
        if partner is None:
            missed += 1
        else:
            yield frame_id(rgb, number, clips), frame, partner
    if missed > number:
        raise InputError(f"{rgb.path}: no frame has a thermal partner in time.", "Check data.time_offset.")
    if missed:
        progress.warn(unmatched_frames(rgb, missed))


def unmatched_frames(clip: Entry, count: int) -> str:
    return f"{clip.path}: {count} frames are left out, because no thermal frame is near them in time."
