"""Reading the files that scoring shares with other tools: COCO annotations, COCO detections and KAIST text.

Unlike training labels, boxes are taken exactly as written: not clipped, rounded or tied to image files.
"""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pipelines import progress
from pipelines.errors import InputError
from pipelines.metrics.coco_json import (
    AnnotationFile,
    CategoryRow,
    DetectionFile,
    DetectionList,
    DetectionRow,
    ImageRow,
    parse,
    read_unzipped,
)
from pipelines.metrics.columns import DetectionColumns, Image, Reference, TruthColumns
from pipelines.metrics.kaist import kaist_recording, require_person


class Annotations(NamedTuple):
    """A reference, and the label of each category id in its file."""

    reference: Reference
    labels: dict[str, int]


def read_annotations(path: Path) -> Annotations:
    """COCO JSON, plain or gzipped, or KAIST's form of it. Images are ordered by id, as pycocotools does."""
    content = parse(
        path,
        read_unzipped(path),
        AnnotationFile,
        "Annotations are COCO JSON with `images`, `categories` and `annotations`.",
    )
    images = sorted(map(_image, content["images"]), key=lambda image: (isinstance(image.id, str), image.id))
    index = _unique(path, "image id", [str(image.id) for image in images])
    names = _category_names(path, content["categories"])
    classes = {name: label for label, name in enumerate(dict.fromkeys(names.values()))}
    labels = {key: classes[name] for key, name in names.items()}
    rows = content["annotations"]
    xywh = np.array([row["bbox"] for row in rows], np.float64).reshape(-1, 4)
    area = np.array([row.get("area") for row in rows], np.float64)
    truth = TruthColumns(
        _looked_up(path, rows, "image_id", index, "its `images`"),
        _looked_up(path, rows, "category_id", labels, "its `categories`"),
        xywh,
        np.where(np.isnan(area), xywh[:, 2] * xywh[:, 3], area),
        np.array([bool(row.get("iscrowd") or row.get("ignore")) for row in rows], bool),
        np.array([row.get("occlusion") or 0 for row in rows], np.int8),
    )
    return Annotations(Reference(images, list(classes), truth), labels)


def read_detections(path: Path, annotations: Annotations) -> DetectionColumns:
    """A COCO results list, a whole COCO file such as `rgbt predict` writes, or KAIST's text lines."""
    text, reference, labels = read_unzipped(path), annotations.reference, annotations.labels
    index = {str(image.id): at for at, image in enumerate(reference.images)}
    remedy = "Each detection has image_id, category_id, bbox as [x, y, width, height], and score."
    if re.match(r"\s*\[", text):
        rows = parse(path, text, DetectionList, remedy)
    elif re.match(r"\s*\{", text) or ".json" in path.name.lower():
        content = parse(path, text, DetectionFile, remedy)
        rows = content["annotations"]
        if content.get("images"):
            index = _images_by_name(path, content["images"], reference)
        if content.get("categories"):
            known = {name: label for label, name in enumerate(reference.classes)}
            names = _category_names(path, content["categories"])
            labels = {key: known.get(name, -1) for key, name in names.items()}
    else:
        return _kaist_lines(path, text, index, require_person(reference.classes))
    found = DetectionColumns(
        _looked_up(path, rows, "image_id", index, "the annotations' images"),
        _labels(path, rows, labels),
        np.array([row["bbox"] for row in rows], np.float64).reshape(-1, 4),
        np.array([row["score"] for row in rows], np.float64),
    )
    return found.select((found.image >= 0) & (found.label >= 0))


def _image(row: ImageRow) -> Image:
    name = row.get("pair") or re.sub(
        r"\.[A-Za-z]\w{1,3}$", "", row.get("file_name") or row.get("im_name") or ""
    )
    sequence, condition = row.get("sequence", row.get("video_id")), row.get("condition")
    if kaist := kaist_recording(name):
        sequence, condition = sequence or kaist.sequence, condition or kaist.condition
    size_wh = int(row.get("width") or 0), int(row.get("height") or 0)
    sequence = None if sequence is None else str(sequence)
    return Image(
        row["id"], name.replace("\\", "/"), size_wh, sequence, (condition or "").strip().lower() or None
    )


def _unique(path: Path, what: str, keys: Sequence[str]) -> dict[str, int]:
    index = {key: at for at, key in enumerate(keys)}
    for at, key in enumerate(keys):
        if index[key] != at:
            raise InputError(f"{path}: the {what} '{key}' is used twice.", "Give each image its own.")
    return index


def _category_names(path: Path, categories: Sequence[CategoryRow]) -> dict[str, str]:
    names: dict[str, str] = {}
    for category in categories:
        key, name = str(category["id"]), str(category.get("name", category["id"]))
        if names.setdefault(key, name) != name:
            raise InputError(
                f"{path}: category {key} is both '{names[key]}' and '{name}'.", "Give each its own id."
            )
    return names


def _looked_up(path: Path, rows: Sequence[Any], key: str, index: Mapping[str, int], among: str) -> np.ndarray:
    try:
        return np.array([index[str(row[key])] for row in rows], np.int64)
    except KeyError as error:
        raise InputError(
            f"{path}: {key} {error} is not among {among}.", "Check that the ids agree."
        ) from None


def _labels(path: Path, rows: Sequence[DetectionRow], labels: Mapping[str, int]) -> np.ndarray:
    """-1 for a class that the annotations lack. Ids that look shifted by one are refused."""
    found = np.array([labels.get(str(row["category_id"]), -1) for row in rows], np.int64)
    if unknown := sorted({str(rows[at]["category_id"]) for at in np.flatnonzero(found < 0).tolist()}):
        cause = f"{path}: category_id {', '.join(unknown[:10])} matches no class of the annotations"
        if (found < 0).all() or ("0" in unknown and "0" not in labels):
            raise InputError(f"{cause}.", "Use the annotations' ids; some tools count from 0, others from 1.")
        progress.warn(f"{cause}; {(found < 0).sum()} detections are left out.")
    return found


def _images_by_name(path: Path, rows: Sequence[ImageRow], reference: Reference) -> dict[str, int]:
    """A whole file numbers its own images, so they are found by path, or else by their last names."""
    images = list(map(_image, rows))
    _unique(path, "image id", [str(image.id) for image in images])
    for key in (str, lambda name: name.rpartition("/")[2]):
        theirs, ours = ([key(image.name) for image in group] for group in (images, reference.images))
        index = {name: at for at, name in enumerate(ours)}
        distinct = len(index) == len(ours) and len(set(theirs)) == len(theirs)
        if distinct and index.keys() <= set(theirs):
            for image, name in zip(images, theirs, strict=True):
                _check_size(path, image, reference.images[index[name]] if name in index else image)
            return {str(image.id): index.get(name, -1) for image, name in zip(images, theirs, strict=True)}
    missing = min(index.keys() - set(theirs), default=None)
    cause = (
        "image names are missing or repeated" if missing is None else f"lacks the annotated image '{missing}'"
    )
    raise InputError(
        f"{path}: {cause}.", "Detect on every annotated image, or give a plain COCO results list."
    )


def _check_size(path: Path, detected: Image, annotated: Image) -> None:
    if all(detected.size_wh + annotated.size_wh) and detected.size_wh != annotated.size_wh:
        sizes = ["x".join(map(str, image.size_wh)) for image in (detected, annotated)]
        raise InputError(
            f"{path}: '{detected.name}' is {sizes[0]} here, but {sizes[1]} in the annotations.",
            "Give boxes in the frame that was labelled; `rgbt predict --frame` chooses it.",
        )


def _kaist_lines(path: Path, text: str, index: Mapping[str, int], person: int) -> DetectionColumns:
    remedy = "A line is image,x,y,width,height,score, where image is the annotations' id plus 1."
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        cells = (
            (line.rstrip(", \t").split(",") if "," in line else line.split()) if line.strip(", \t") else []
        )
        if not cells:
            continue
        try:
            image, *values = map(float, cells)
        except ValueError:
            values = []
        if len(values) != 5 or not math.isfinite(sum(values)) or min(values[2:4]) < 0:
            raise InputError(f"{path}, line {number}: not six numbers with a size of 0 or more.", remedy)
        if not image.is_integer() or str(int(image) - 1) not in index:
            raise InputError(f"{path}, line {number}: the annotations have no image {image:g}.", remedy)
        rows.append((index[str(int(image) - 1)], *values))
    table = np.array(rows, np.float64).reshape(-1, 6)
    return DetectionColumns(
        table[:, 0].astype(np.int64), np.full(len(table), person), table[:, 1:5], table[:, 5]
    )
