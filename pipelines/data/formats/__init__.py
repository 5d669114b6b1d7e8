"""One reader a label format. Each returns `Labelled` records and adds its bad boxes to `problems`."""

import unicodedata
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_FILE_MIB = 8
"""The limit for a file that labels one image."""


class Box(NamedTuple):
    """`place` says where it stands in its file, such as "line 3"."""

    name: str
    x1: float
    y1: float
    x2: float
    y2: float
    place: str
    ignore: bool = False
    occlusion: int = 0


@dataclass(slots=True)
class Labelled:
    """What the file `origin` says of the image `name`. `boxes` is None if none could be read.

    `relative` boxes are shares of the image's width and height; others are pixels.
    """

    origin: str
    name: str
    boxes: list[Box] | None = field(default_factory=list)
    size_wh: tuple[int, int] | None = None
    relative: bool = False
    sequence: str | None = None
    condition: str | None = None


def declared_size(width: object, height: object) -> tuple[int, int] | None:
    """Tools write 0, or nothing, where they do not know."""
    try:
        size = round(float(str(width))), round(float(str(height)))
    except ValueError, OverflowError:
        return None
    return size if min(size) > 0 else None


def tidy(name: str) -> str:
    """One spelling for names that look the same."""
    return unicodedata.normalize("NFC", name.strip())


def is_set(flag: object) -> bool:
    return bool(flag) and str(flag).strip().lower() not in ("0", "0.0", "false", "")
