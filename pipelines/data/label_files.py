"""Finding and reading the label files among everything else in a data folder."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pipelines.data import names
from pipelines.data.aligned_copy import RECORD
from pipelines.data.formats import MAX_FILE_MIB, Box, Labelled, coco, kaist, voc, yolo
from pipelines.data.layouts import Layout
from pipelines.data.listing import ADAS_TABLE, SPLIT_FILE, Listing
from pipelines.data.matching import NameIndex
from pipelines.data.subsets import list_subset
from pipelines.errors import InputError
from pipelines.files import read_json, read_text
from pipelines.spec.data import DataSpec

_NOT_LABELS = {
    *yolo.NAME_FILES,
    SPLIT_FILE,
    ADAS_TABLE,
    "readme.txt",
    "license.txt",
    "notes.txt",
    RECORD,
}


class LabelFile(NamedTuple):
    """`folders` and `subset` are what its path says of the images that it labels; `camera` likewise."""

    path: str
    folders: names.Key
    camera: str | None
    subset: str | None


@dataclass
class Labels:
    """`declared` is the classes in the files' order; `complete` is False if a COCO file failed."""

    format: str = ""
    images: list[tuple[LabelFile, Labelled]] = field(default_factory=list)
    declared: list[str] = field(default_factory=list)
    complete: bool = True


def read_labels(data: DataSpec, layout: Layout, listing: Listing, index: NameIndex) -> Labels:
    """The labels of the first format present among COCO, VOC and text."""
    found = list(_candidates(data, layout, listing))
    kinds = {kind: [file for file in found if names.extension(file.path) == kind] for kind in names.LABELS}
    labels = _read_coco(kinds["json"], data, layout)
    for kind in ("xml", "txt"):
        files = kinds[kind] if data.annotations else _for_images(kinds[kind], index)
        if files and labels.format:
            layout.notes.append(
                f"{labels.format} labels are used, and {len(files)} files such as {files[0].path} are not; "
                "data.annotations chooses."
            )
        elif files:
            labels = _read_each(files, data, layout, listing)
    if data.annotations and not labels.format:
        raise InputError(f"{data.annotations}: holds no labels.", "Use COCO, VOC, YOLO or KAIST text.")
    return labels


def _candidates(data: DataSpec, layout: Layout, listing: Listing) -> Iterator[LabelFile]:
    tables = {str(data.pair_table), str(data.split_file)}
    for place in layout.labels:
        base = data.root if data.root and place.is_relative_to(data.root) else place.parent
        paths = listing.under(place, names.LABELS) if place.is_dir() else [""]
        above = place.relative_to(base).parts
        own = "rgb" if place == data.rgb else "thermal" if place == data.thermal else None
        for below in paths:
            *folders, name = (*above, *filter(None, below.split("/")))
            path = os.path.join(base, *folders, name)
            if name.lower() in _NOT_LABELS or list_subset(name) or path in tables:
                continue
            if path.startswith(layout.unread) and not data.annotations:
                continue
            whole_set = names.extension(name) == "json"
            key = names.folder_key("/".join(folders))
            subset = names.subset_in(name) if whole_set else None
            camera = names.folder_camera(name) if whole_set else names.file_camera(name)
            camera = camera or own or next(filter(None, map(names.folder_camera, reversed(folders))), None)
            key += (subset,) if subset and subset not in key else ()
            yield LabelFile(path, key, camera, names.key_subset(key))


def _for_images(files: list[LabelFile], index: NameIndex) -> list[LabelFile]:
    """The files of folders that are named for labels, or in which some file is named for an image."""
    wanted: set[str] = set()
    for file in files:
        folder, _, name = file.path.rpartition(os.sep)
        if folder not in wanted and (
            os.path.basename(folder).lower() in names.LABEL_FOLDERS or index.knows(name, file.folders)
        ):
            wanted.add(folder)
    return [file for file in files if file.path.rpartition(os.sep)[0] in wanted]


def _read_coco(files: list[LabelFile], data: DataSpec, layout: Layout) -> Labels:
    labels, others = Labels(), []
    for file in files:
        try:
            document = read_json(Path(file.path), coco.MAX_MIB)
            if file.path != str(data.annotations):
                if not coco.is_coco(document):
                    others.append(file.path)
                    continue
                if coco.is_detections(document):
                    layout.notes.append(
                        f"{file.path}: not read, as it holds detections; data.annotations would."
                    )
                    continue
            read = coco.parse_coco(document, Path(file.path), layout.problems)
        except InputError as error:
            layout.problems.append(f"{error.cause} {error.remedy}")
            labels.format, labels.complete = "COCO", False
            continue
        labels.format = "COCO"
        labels.declared += [read.categories[key] for key in sorted(read.categories, key=names.natural)]
        labels.images += [(file, image) for image in read.images.values()]
    if others and not labels.format:
        layout.notes.append(f"{others[0]}{' and others' * (len(others) > 1)}: not COCO labels, so not read.")
    return labels


def _read_each(files: list[LabelFile], data: DataSpec, layout: Layout, listing: Listing) -> Labels:
    labels = Labels("VOC" if names.extension(files[0].path) == "xml" else "YOLO")
    class_files: dict[str, dict[int, str]] = {}
    for file in files:
        path = Path(file.path)
        try:
            if labels.format == "VOC":
                image = voc.read_voc(path, data.voc_boxes == "xywh", layout.problems)
            elif kaist.is_kaist(text := read_text(path, MAX_FILE_MIB)):
                labels.format = "KAIST"
                image = Labelled(file.path, path.name, _lines(text, kaist.kaist_box, file, layout))
            else:
                known = _class_names(os.path.dirname(file.path), class_files, listing)
                boxes = _lines(text, partial(yolo.yolo_box, names=known), file, layout)
                image = Labelled(file.path, path.name, boxes, relative=True)
        except InputError as error:
            layout.problems.append(error.cause)
            image = Labelled(file.path, path.name, None)
        labels.images.append((file, image))
    labels.declared = [name for known in class_files.values() for name in known.values()]
    return labels


def _lines(
    text: str, parse: Callable[[list[str], str], Box], file: LabelFile, layout: Layout
) -> list[Box] | None:
    """None if no line of a file that has some could be read: that is not a background image."""
    boxes, faults = [], len(layout.problems)
    for number, line in enumerate(text.split("\n"), 1):
        cells = line.partition("#")[0].split()
        if cells and not cells[0].startswith("%"):
            try:
                boxes.append(parse(cells, f"line {number}"))
            except ValueError as error:
                layout.problems.append(f"{file.path}, line {number}: {str(error)[:200]}.")
    return boxes if boxes or faults == len(layout.problems) else None


def _class_names(folder: str, known: dict[str, dict[int, str]], listing: Listing) -> dict[int, str]:
    """From the nearest class file in or above `folder`."""
    if folder not in known:
        paths = [path for name in yolo.NAME_FILES if (path := listing.named(folder, name))]
        found = {path: read for path in paths if (read := yolo.read_names(Path(path)))}
        first = next(iter(found.values()), {})
        if any(other != first for other in found.values()):
            raise InputError(f"{' and '.join(found)}: they name the classes differently; keep one.")
        parent = os.path.dirname(folder)
        known[folder] = first if first or parent == folder else _class_names(parent, known, listing)
    return known[folder]
