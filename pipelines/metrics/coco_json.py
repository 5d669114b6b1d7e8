"""The shape of the COCO JSON files that are scored, and reading them with one clear error."""

import gzip
import zlib
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import Field, TypeAdapter, ValidationError

from pipelines.errors import InputError
from pipelines.files import MIB, read_text

MAX_MIB = 1024
MAX_CLASSES = 5000

Id = int | str
_Number = Annotated[float, Field(ge=-1e12, le=1e12)]
_Length = Annotated[float, Field(ge=0, le=1e12)]
_Box = tuple[_Number, _Number, _Length, _Length]
_FIRST_FAULT = Field(fail_fast=True)


class ImageRow(TypedDict):
    id: Id
    file_name: NotRequired[str | None]
    im_name: NotRequired[str | None]
    pair: NotRequired[str | None]
    width: NotRequired[_Length | None]
    height: NotRequired[_Length | None]
    sequence: NotRequired[Id | None]
    video_id: NotRequired[Id | None]
    condition: NotRequired[str | None]


class CategoryRow(TypedDict):
    id: Id
    name: NotRequired[Id]


class AnnotationRow(TypedDict):
    image_id: Id
    category_id: Id
    bbox: _Box
    area: NotRequired[_Length | None]
    iscrowd: NotRequired[bool | None]
    ignore: NotRequired[bool | None]
    occlusion: NotRequired[Annotated[int, Field(ge=-1, le=100)] | None]


class DetectionRow(TypedDict):
    image_id: Id
    category_id: Id
    bbox: _Box
    score: _Number


class AnnotationFile(TypedDict):
    images: Annotated[list[ImageRow], _FIRST_FAULT, Field(min_length=1)]
    categories: Annotated[list[CategoryRow], _FIRST_FAULT, Field(min_length=1, max_length=MAX_CLASSES)]
    annotations: Annotated[list[AnnotationRow], _FIRST_FAULT]


class DetectionFile(TypedDict):
    images: NotRequired[Annotated[list[ImageRow], _FIRST_FAULT]]
    categories: NotRequired[Annotated[list[CategoryRow], _FIRST_FAULT]]
    annotations: Annotated[list[DetectionRow], _FIRST_FAULT]


DetectionList = Annotated[list[DetectionRow], _FIRST_FAULT]


def read_unzipped(path: Path) -> str:
    if path.suffix.lower() != ".gz" or not path.is_file():
        return read_text(path, MAX_MIB)
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig") as stream:
            text = stream.read(MAX_MIB * MIB + 1)
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not gzipped UTF-8 text ({error}).", "Restore the file.") from None
    if len(text) > MAX_MIB * MIB:
        raise InputError(
            f"{path}: unpacks past the limit of {MAX_MIB} MiB.", "Check that this is the right file."
        )
    return text


def parse(path: Path, text: str, form: Any, remedy: str) -> Any:
    try:
        return TypeAdapter(form).validate_json(text)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        raise InputError(
            f"{path}{', at ' if where else ''}{where.lstrip('.')}: {fault['msg']}.", remedy
        ) from None
