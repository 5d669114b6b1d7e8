"""Pascal VOC XML, and KAIST's variants of it."""

from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from pipelines.data.formats import MAX_FILE_MIB, Box, Labelled, declared_size, is_set, tidy
from pipelines.errors import InputError
from pipelines.files import read_text

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_REMEDY = "Export the labels as Pascal VOC again."


def read_voc(path: Path, xywh: bool, problems: list[str]) -> Labelled:
    """With `xywh`, the corner tags hold x, y, width and height."""
    text = read_text(path, MAX_FILE_MIB)
    if not text.strip():
        return Labelled(str(path), path.name)
    try:
        root = ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        line = error.position[0] + text[: len(text) - len(text.lstrip())].count("\n")
        raise InputError(
            f"{path}, line {line}: not valid XML ({str(error).partition(':')[0]}).", _REMEDY
        ) from None
    except DefusedXmlException:
        raise InputError(f"{path}: declares XML entities, which are refused.", _REMEDY) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "annotation":
        raise InputError(f"{path}: not Pascal VOC; it does not start with <annotation>.", _REMEDY)
    boxes, items = [], root.findall("object")
    for position, item in enumerate(items, 1):
        try:
            boxes.append(_box(item, xywh, f"object {position}"))
        except ValueError as error:
            problems.append(f"{path}, object {position}: {error}.")
    size = declared_size(root.findtext("size/width"), root.findtext("size/height"))
    return Labelled(str(path), path.name, boxes if boxes or not items else None, size)


def _number(item: Element, tag: str) -> float:
    text = item.findtext(f"bndbox/{tag}")
    try:
        return float(text or "")
    except ValueError:
        raise ValueError(
            f"<{tag}> is missing" if text is None else f"<{tag}> '{text}' is no number"
        ) from None


def _box(item: Element, xywh: bool, place: str) -> Box:
    name = tidy(item.findtext("name") or "")
    if not name:
        raise ValueError("has no <name>")
    tags = "xywh" if item.find("bndbox/w") is not None else _CORNERS
    x1, y1, x2, y2 = (_number(item, tag) for tag in tags)
    if xywh or tags == "xywh":
        x2, y2 = x1 + x2, y1 + y2
    elif x2 < x1 or y2 < y1:
        raise ValueError(
            "its corners are reversed; if all the files hold x, y, width, height, set data.voc_boxes=xywh"
        )
    occlusion = {"1": 1, "2": 2}.get((item.findtext("occlusion") or "").strip(), 0)
    return Box(name, x1, y1, x2, y2, place, is_set(item.findtext("difficult")), occlusion)
