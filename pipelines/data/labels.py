"""Giving pairs their boxes: matching, the frame they were drawn on, the classes, and checking each box."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from pipelines.data import names
from pipelines.data.classes import Classes
from pipelines.data.formats import Box, Labelled
from pipelines.data.label_files import Labels
from pipelines.data.layouts import Layout
from pipelines.data.matching import NameIndex
from pipelines.data.records import CAMERAS, Pair, parted_truth
from pipelines.errors import InputError
from pipelines.portable.boxes import make_truth
from pipelines.spec.data import DataSpec

DECIMALS = 2  # so that shares of a width give the same pixels as the other formats


@dataclass
class Matched:
    """Labels by the index of their pair. `camera` is the one that their paths speak of, if they agree."""

    images: dict[int, Labelled] = field(default_factory=dict)
    camera: str | None = None


def match_labels(
    labels: Labels, pairs: list[Pair], index: NameIndex, data: DataSpec, layout: Layout
) -> Matched:
    """Also gives each pair the sequence, condition and subset that its labels state."""
    cameras = [file.camera or _named_camera(image.name) for file, image in labels.images]
    seen = set(cameras)
    matched = Matched(camera=next(iter(seen)) if len(seen) == 1 else None)
    unwanted = None
    if seen >= set(CAMERAS):
        matched.camera, unwanted = CAMERAS if data.label_frame == "rgb" else CAMERAS[::-1]
        layout.notes.append(
            f"Both cameras have labels; the {matched.camera} ones are used (data.label_frame)."
        )
    spare = 0
    for (file, image), camera in zip(labels.images, cameras, strict=True):
        if unwanted and camera == unwanted:
            continue
        try:
            at = index.find(image.name, file.folders)
        except LookupError as error:
            subject = f" '{image.name}'" if labels.format == "COCO" else ""
            layout.problems.append(f"{image.origin}:{subject} {error}.")
            continue
        if at >= len(pairs):
            spare += 1
        elif (first := matched.images.setdefault(at, image)) is not image:
            layout.problems.append(
                f"{image.origin}: labels {pairs[at].id} again, after {first.origin}; see data.annotations."
            )
            first.boxes = None
        else:
            pair = pairs[at]
            pair.subset, pair.condition = file.subset or pair.subset, image.condition or pair.condition
            if image.sequence:
                # A bare number is unique only within its file, which a folder or a subset tells apart.
                scope = (pair.sequence or pair.subset) if image.sequence.isdigit() else None
                pair.sequence = "/".join(filter(None, (scope, image.sequence)))
    if spare:
        layout.notes.append(f"The labels of {spare} images are unused, because those are in no usable pair.")
    return matched


def _named_camera(name: str) -> str | None:
    *folders, last = name.replace("\\", "/").split("/")
    return names.file_camera(last) or (names.folder_camera(folders[-1]) if folders else None)


def find_label_frame(matched: Matched, pairs: list[Pair], data: DataSpec, layout: Layout) -> str | None:
    """The spec's word; else what the sizes in the labels tell; else, if nothing else can, their paths."""
    if data.label_frame:
        return data.label_frame
    unequal = {
        at: image
        for at, image in matched.images.items()
        if pairs[at].rgb.size_wh != pairs[at].thermal.size_wh
    }
    votes = Counter(
        camera
        for at, image in unequal.items()
        for camera in CAMERAS
        if image.size_wh == getattr(pairs[at], camera).size_wh
    )
    frame = votes.most_common(1)[0][0] if votes else matched.camera
    if frame is None and any(image.boxes for image in unequal.values()):
        layout.problems.append(
            f"{next(iter(unequal.values())).origin}: the cameras differ in size, and nothing tells which one "
            "the boxes were drawn on; set data.label_frame to rgb, thermal or aligned."
        )
        for image in unequal.values():
            image.boxes = None
    return frame


def attach_boxes(
    matched: Matched, pairs: list[Pair], classes: Classes, frame: str | None, layout: Layout
) -> dict[str, int]:
    """Set each pair's `truth` and `label_wh`. Returns the count of ignore regions by name."""
    counts: list[int | None] = [None] * len(pairs)
    corners: list[float] = []
    details: list[int] = []
    ignored: Counter[str] = Counter()
    for at, image in sorted(matched.images.items()):
        pair = pairs[at]
        size = (pair.thermal if frame == "thermal" else pair.rgb).size_wh
        if frame == "aligned":
            # These boxes belong to the frames that `register --out` wrote, whose size only the labels tell.
            size = image.size_wh or (0, 0)
            if image.relative and image.boxes:
                raise InputError(
                    f"{image.origin}: YOLO labels have no size, so they cannot go with label_frame: aligned.",
                    "Use the aligned frames that you labelled as the data, with register.method: none.",
                )
        elif image.size_wh not in (None, size) and image.boxes:
            layout.problems.append(_wrong_size(image, size, frame))
            continue
        if image.boxes is None:
            continue
        before, faults = len(details), len(layout.problems)
        for box in image.boxes:
            if (label := classes.labels[box.name]) is None:
                continue
            try:
                corners += _pixels(box, size, image.relative)
            except ValueError as error:
                layout.problems.append(f"{image.origin}, {box.place} ({pair.id}): the box {error}.")
                continue
            details += label, box.ignore or label < 0, box.occlusion
            if box.ignore or label < 0:
                ignored[box.name if label < 0 else classes.names[label]] += 1
        # A pair that loses all its boxes to faults shows something, so it is no background.
        if len(details) > before or len(layout.problems) == faults:
            counts[at], pair.label_wh = (len(details) - before) // 3, size
    labels, ignore, occlusion = np.array(details, np.int64).reshape(-1, 3).T.copy()
    joined = make_truth(np.round(corners, DECIMALS), labels, ignore, occlusion)  # type: ignore[arg-type]
    for pair, truth in zip(pairs, parted_truth(counts, joined), strict=True):
        pair.truth = truth
    return dict(ignored)


def _wrong_size(image: Labelled, size: tuple[int, int], frame: str | None) -> str:
    assert image.size_wh
    return (
        f"{image.origin}: {image.name} was labelled at {image.size_wh[0]}x{image.size_wh[1]}, but the "
        f"{frame or 'rgb'} frame is {size[0]}x{size[1]}; check data.label_frame and the image's rotation."
    )


def _pixels(box: Box, size_wh: tuple[int, int], relative: bool) -> tuple[float, float, float, float]:
    """The corners, clipped to the frame."""
    width, height = size_wh[0] or 1e6, size_wh[1] or 1e6
    x1, y1, x2, y2 = box[1:5]
    if not math.isfinite(x1 + y1 + x2 + y2):
        raise ValueError("has a value that is no number")
    if relative:
        x1, y1, x2, y2 = x1 * width, y1 * height, x2 * width, y2 * height
    least = 2 * 10.0**-DECIMALS
    if min(x2 - x1, y2 - y1) < least:
        raise ValueError("has no area")
    if not relative and max(x2, y2) <= 1 and min(x2 - x1, y2 - y1) < 1 and min(x1, y1) >= 0:
        raise ValueError("is in shares of the image, where this format needs pixels")
    x1, y1, x2, y2 = max(x1, 0), max(y1, 0), min(x2, width), min(y2, height)
    if min(x2 - x1, y2 - y1) < least:
        raise ValueError(f"lies outside the {width:g}x{height:g} frame")
    return x1, y1, x2, y2
