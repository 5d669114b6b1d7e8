"""COCO JSON."""

from pathlib import Path
from typing import Any, NamedTuple

from pipelines.data.formats import Box, Labelled, declared_size, is_set, tidy
from pipelines.errors import InputError

MAX_MIB = 512


class Coco(NamedTuple):
    """`images` and `categories` are by id, as text. Several ids may share a category's name."""

    images: dict[str, Labelled]
    categories: dict[str, str]


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and "images" in document and "annotations" in document


def is_detections(document: dict[str, Any]) -> bool:
    """A model's output, which must not pass for labels just because it was saved beside the data."""
    rows, images = document["annotations"], document["images"]
    if isinstance(rows, list) and rows:
        return all(isinstance(row, dict) and row.get("score", 1) != 1 for row in rows[:100])
    return isinstance(images, list) and any(
        isinstance(image, dict) and "pair" in image for image in images[:1]
    )


def _text(record: dict[str, Any], *keys: str) -> str | None:
    for key in keys:
        if (value := record.get(key)) not in (None, ""):
            return tidy(str(int(value) if isinstance(value, float) and value.is_integer() else value))
    return None


def _records(document: dict[str, Any], key: str, path: Path) -> list[dict[str, Any]]:
    records = document.get(key) or []
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path}: `{key}` is not a list of objects.", "Export the labels as COCO again.")
    return records


def parse_coco(document: Any, path: Path, problems: list[str]) -> Coco:
    if not is_coco(document):
        raise InputError(f"{path}: not COCO; it needs `images` and `annotations`.", "Export it as COCO.")
    coco = Coco(_images(_records(document, "images", path), path), {})
    for record in _records(document, "categories", path):
        key, name = _text(record, "id"), _text(record, "name", "id")
        if key is None or name is None:
            raise InputError(f"{path}: a category has no id.", "Give each category an id and a name.")
        if coco.categories.setdefault(key, name) != name:
            raise InputError(
                f"{path}: category id {key} is both '{coco.categories[key]}' and '{name}'.",
                "Give each class an id of its own.",
            )
    annotations = _records(document, "annotations", path)
    for position, record in enumerate(annotations, 1):
        place = f"annotation {record['id']}" if "id" in record else f"annotation number {position}"
        image = coco.images.get(_text(record, "image_id") or "")
        category = _text(record, "category_id")
        if image is None or image.boxes is None:
            problems.append(f"{path}, {place}: image_id {record.get('image_id')} is not among the images.")
        elif category is None or (coco.categories and category not in coco.categories):
            problems.append(f"{path}, {place}: category_id {category} is not among the categories.")
        else:
            try:
                image.boxes.append(_box(record, coco.categories.get(category, category), place))
            except TypeError, ValueError:
                problems.append(f"{path}, {place} ({image.name}): bbox is not four numbers.")
    for record in annotations:
        if (image := coco.images.get(_text(record, "image_id") or "")) and not image.boxes:
            image.boxes = None  # It shows something, so it is no background.
    return coco


def _images(records: list[dict[str, Any]], path: Path) -> dict[str, Labelled]:
    images: dict[str, Labelled] = {}
    origin = str(path)
    for position, record in enumerate(records, 1):
        key, name = _text(record, "id"), _text(record, "file_name", "im_name")
        if key is None or name is None:
            raise InputError(f"{path}: image number {position} lacks an id or a file_name.", "Add it.")
        if key in images and images[key].name != name:
            raise InputError(
                f"{path}: image id {key} is both '{images[key].name}' and '{name}'.",
                "Give each image an id of its own.",
            )
        condition = _text(record, "condition")
        images[key] = Labelled(
            origin,
            name,
            size_wh=declared_size(record.get("width"), record.get("height")),
            sequence=_text(record, "sequence", "video_id"),
            condition=condition and condition.lower(),
        )
    return images


def _box(record: dict[str, Any], name: str, place: str) -> Box:
    if not isinstance(record.get("bbox"), list):
        raise TypeError
    x, y, width, height = map(float, record["bbox"])
    ignore = is_set(record.get("iscrowd")) or is_set(record.get("ignore"))
    occlusion = record.get("occlusion")
    return Box(name, x, y, x + width, y + height, place, ignore, int(occlusion) if occlusion in (1, 2) else 0)
