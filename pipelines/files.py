"""Whole-file reads and writes: bounded on the way in, atomic on the way out."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from pipelines.errors import InputError

MIB = 1 << 20
_JSON = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS


def read_text(path: Path, limit_mib: int = 1024) -> str:
    """A user's UTF-8 file, with or without a BOM and with any line ending."""
    try:
        if path.stat().st_size > limit_mib * MIB:
            raise InputError(
                f"{path}: larger than the limit of {limit_mib} MiB.", "Check that this is the right file."
            )
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text (byte {error.start}).", "Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.", "Check the path and its permissions.") from None


def read_json(path: Path, limit_mib: int = 1024) -> Any:
    try:
        return orjson.loads(read_text(path, limit_mib))
    except orjson.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: not valid JSON ({error.msg}).", "Correct or restore the file."
        ) from None


def to_json(value: Any, indent: bool = False) -> bytes:
    """JSON that also takes NumPy values and paths. NaN becomes null."""
    return orjson.dumps(value, default=_plain, option=_JSON | (orjson.OPT_INDENT_2 if indent else 0))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name that becomes `path` only if the block ends well.

    The name is fixed, so a rerun reuses what a killed command left; writers of one path hold a lock.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_json(path: Path, value: Any, indent: bool = True) -> None:
    write_bytes(path, to_json(value, indent) + b"\n")


def fingerprint(value: Any) -> str:
    """A short hash of anything that `to_json` takes."""
    encoded = orjson.dumps(value, default=_plain, option=_JSON | orjson.OPT_SORT_KEYS)
    return hashlib.sha256(encoded).hexdigest()[:16]


def file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while chunk := stream.read(MIB):
            digest.update(chunk)
    return digest.hexdigest()[:16]


def check_format(path: Path, found: Any, supported: int) -> None:
    """Refuse a file that a later release wrote."""
    if not isinstance(found, int):
        raise InputError(f"{path}: has no format version.", "Check that rgbt wrote this file.")
    if found > supported:
        raise InputError(
            f"{path}: format version {found} is newer than this rgbt reads ({supported}).",
            "Upgrade rgbt-fusion.",
        )
