"""Recognising a folder that `register --out` wrote: its frames are copies of other pairs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pipelines.data.records import Pair, images_fingerprint
from pipelines.errors import InputError
from pipelines.files import read_json

RECORD = "registration.json"


def read_record(folder: Path) -> dict[str, Any] | None:
    """None if there is none, or only another tool's file of the same name."""
    record = read_json(folder / RECORD) if (folder / RECORD).is_file() else None
    ours = isinstance(record, dict) and {"format", "rigs", "pairs", "frames"} <= record.keys()
    return record if ours else None


def is_copy(folder: Path) -> bool:
    try:
        return read_record(folder) is not None
    except InputError:
        return False


def copied_ids(folder: Path | None, pairs: Sequence[Pair]) -> set[str]:
    """The ids in `folder`, if all its frames were written from among `pairs`."""
    record = folder and read_record(folder)
    if not record or not isinstance(record["pairs"], dict):
        return set()
    originals = [pair for pair in pairs if pair.id in record["pairs"]]
    return set(record["pairs"]) if images_fingerprint(originals) == record["frames"] else set()
