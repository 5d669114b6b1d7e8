"""From a data spec to records, with every problem found in one pass."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from pipelines.data import names, timing
from pipelines.data.classes import choose_classes, class_notes
from pipelines.data.formats.kaist import IGNORED_CLASSES
from pipelines.data.images import frame_digest
from pipelines.data.label_files import read_labels
from pipelines.data.labels import attach_boxes, find_label_frame, match_labels
from pipelines.data.layouts import Entry, Layout, find_layout
from pipelines.data.listing import Listing
from pipelines.data.matching import NameIndex
from pipelines.data.pairing import frame_id, is_video, pair_files, unmatched_frames
from pipelines.data.public_sets import describe_pairs
from pipelines.data.records import CAMERAS, Dataset, Pair, Source
from pipelines.data.scan import Frame, FrameCache
from pipelines.data.subsets import read_subsets
from pipelines.errors import InputError
from pipelines.portable.boxes import make_truth
from pipelines.spec.data import DataSpec


@dataclass
class Reading:
    """`thumbnails` holds each pair's two rows in the frame cache."""

    dataset: Dataset
    thumbnails: list[tuple[int, int]]
    label_format: str
    thermal_depth: str | None
    ignored: dict[str, int]
    problems: list[str]
    notes: list[str]


class _Found(NamedTuple):
    pair: Pair
    rgb_key: names.Key
    thermal_key: names.Key
    rgb: Frame
    thermal: Frame


def read_dataset(data: DataSpec, listing: Listing, cache: FrameCache) -> Reading:
    layout = find_layout(data, listing)
    found = _find_pairs(data, layout, listing, cache)
    found, depth = _of_one_depth(found, layout)
    if coloured := [each.pair.thermal.path for each in found if each.thermal.coloured]:
        layout.notes.append(
            f"{len(coloured)} thermal images, such as {coloured[0]}, are in colour and are read as grey. "
            "Check that the cameras are not swapped, and prefer white-hot or raw frames to a palette."
        )
    pairs, thumbnails = [each.pair for each in found], [(each.rgb.row, each.thermal.row) for each in found]
    name, aligned = describe_pairs(pairs, [each.rgb_key for each in found])
    by_id, by_label = _indexes(found, layout, data)
    # Freed now, as parsing a large COCO file is the peak of memory.
    del found, layout.entries

    labels = read_labels(data, layout, listing, by_label)
    matched = match_labels(labels, pairs, by_label, data, layout)
    seen = {box.name for image in matched.images.values() for box in image.boxes or ()}
    usually_ignored = IGNORED_CLASSES if "KAIST" in (name, labels.format) else ()
    classes = choose_classes(labels.declared, seen, data, usually_ignored)
    frame = find_label_frame(matched, pairs, data, layout)
    ignored = attach_boxes(matched, pairs, classes, frame, layout)
    if data.unlabelled == "background" and labels.complete:
        for at in set(range(len(pairs))) - matched.images.keys():
            pairs[at].truth = make_truth()

    read_subsets(pairs, by_id, data, layout, listing)
    if data.sequence_pattern:
        _name_sequences(pairs, data.sequence_pattern)
    kind = "two videos" if pairs and pairs[0].rgb.frame is not None else "two cameras' images"
    dataset = Dataset(pairs, classes.names, frame, aligned, layout.name or name or kind)
    problems, notes = list(dict.fromkeys(layout.problems)), layout.notes + class_notes(classes)
    return Reading(dataset, thumbnails, labels.format, depth, ignored, problems, notes)


def _find_pairs(data: DataSpec, layout: Layout, listing: Listing, cache: FrameCache) -> list[_Found]:
    matches = pair_files(layout, data)
    first, second = (
        cache.scan({each.path: listing.stamps[each.path] for each in entries}, camera, layout.problems)
        for camera, entries in layout.entries.items()
    )
    found = []
    for rgb, thermal in matches:
        if rgb.path not in first or thermal.path not in second:
            continue
        if is_video(rgb):
            found += _video_pairs(
                rgb, thermal, first[rgb.path], second[thermal.path], len(matches), data, layout
            )
        else:
            frames = first[rgb.path][0], second[thermal.path][0]
            pair = Pair(rgb.id, _source(rgb, frames[0]), _source(thermal, frames[1]))
            found.append(_Found(pair, rgb.key, thermal.key, *frames))
    ids = Counter(each.pair.id for each in found)
    layout.problems += [
        f"{each.pair.rgb.path}: duplicated; another pair also has the id {each.pair.id}."
        for each in found
        if ids[each.pair.id] > 1
    ]
    return [each for each in found if ids[each.pair.id] == 1]


def _source(entry: Entry, frame: Frame, number: int | None = None) -> Source:
    return Source(entry.path, number, frame.size_wh, frame_digest(frame.digest, number))


def _video_pairs(
    rgb: Entry,
    thermal: Entry,
    first: list[Frame],
    second: list[Frame],
    clips: int,
    data: DataSpec,
    layout: Layout,
) -> list[_Found]:
    times = ([(frame.seconds, number) for number, frame in enumerate(frames)] for frames in (first, second))
    found = []
    for number, partner in timing.pair_frames(rgb.path, thermal.path, next(times), next(times), data):
        if partner is not None:
            sources = _source(rgb, first[number], number), _source(thermal, second[partner], partner)
            key = (*names.folder_key("/".join(rgb.key)), str(number))
            pair = Pair(frame_id(rgb, number, clips), *sources)
            found.append(_Found(pair, key, key, first[number], second[partner]))
    if not found:
        layout.problems.append(f"{rgb.path}: no frame has a thermal partner in time; check data.time_offset.")
    elif len(found) < len(first):
        layout.notes.append(unmatched_frames(rgb, len(first) - len(found)))
    return found


def _of_one_depth(found: list[_Found], layout: Layout) -> tuple[list[_Found], str | None]:
    """One mapping cannot serve two depths, so the rarer ones are problems."""
    depth = next((depth for depth, _ in Counter(each.thermal.depth for each in found).most_common(1)), None)
    layout.problems += [
        f"{each.pair.thermal.path}: {each.thermal.depth}, while most thermal frames are {depth}."
        for each in found
        if each.thermal.depth != depth
    ]
    return [each for each in found if each.thermal.depth == depth], depth


def _indexes(found: list[_Found], layout: Layout, data: DataSpec) -> tuple[NameIndex, NameIndex]:
    """For ids, which are RGB names, and for labels, which bear the name of the frame they were drawn on.

    Files that are in no pair answer with an index past the end, so their labels go to no other pair.
    """
    frames = is_video(layout.entries["rgb"][0])
    keys = {}
    for camera in CAMERAS:
        used = [getattr(each, f"{camera}_key") for each in found]
        spare = {entry.key for entry in layout.entries[camera] if not frames}.difference(used)
        keys[camera] = [*enumerate(used), *((len(found), key) for key in spare)]
    if all(each.rgb_key == each.thermal_key for each in found):
        index = NameIndex(keys["rgb"] + keys["thermal"][len(found) :], frames)
        return index, index
    by_id = NameIndex(keys["rgb"])
    by_id.otherwise = NameIndex(keys["thermal"])
    if data.label_frame == "thermal":
        by_label = NameIndex(keys["thermal"])
        by_label.otherwise = by_id
        return by_id, by_label
    return by_id, by_id if data.label_frame else NameIndex(keys["rgb"] + keys["thermal"])


def _name_sequences(pairs: list[Pair], pattern: str) -> None:
    for pair in pairs:
        match = re.search(pattern, pair.id)
        if match is None:
            raise InputError(
                f"data.sequence_pattern does not match the id '{pair.id}'.", "Correct the pattern."
            )
        pair.sequence = match[1]
