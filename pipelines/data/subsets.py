"""The split that comes with the data: a split.json, or lists such as train.txt."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pipelines.data import names
from pipelines.data.layouts import Layout
from pipelines.data.listing import SPLIT_FILE, Listing, beside
from pipelines.data.matching import MAX_TABLE_MIB, NameIndex
from pipelines.data.records import SUBSETS, Pair
from pipelines.errors import InputError
from pipelines.files import read_json, read_text
from pipelines.spec.data import DataSpec

_LIST = re.compile(r"(?:align_)?(train|val|valid|validation|test)\.txt", re.IGNORECASE)
_FORM = 'Write {"train": ["id", ...], "val": [...], "test": [...]}.'


def list_subset(name: str) -> str | None:
    """The subset that a file of this name lists."""
    return names.subset_in(name) if _LIST.fullmatch(name) else None


def read_subsets(
    pairs: list[Pair], index: NameIndex, data: DataSpec, layout: Layout, listing: Listing
) -> None:
    """Where there are lists, they alone set each pair's `subset`."""
    file = data.split_file or listing.named(beside(data), SPLIT_FILE)
    try:
        rows = list(_from_json(Path(file)) if file else _from_lists(data.root, listing))
    except InputError as error:
        # Never skipped: a split made up in its place would put the test pairs in training.
        raise InputError(error.cause, error.remedy, {"problems": [*layout.problems, error.cause]}) from None
    by_id = {pair.id: at for at, pair in enumerate(pairs)}
    found: dict[int, str | None] = {}
    for place, name, subset in rows:
        try:
            at = by_id[name] if name in by_id else index.find(name)
        except LookupError as error:
            layout.problems.append(f"{place}: '{name}' {error}.")
            continue
        if at < len(pairs) and (first := found.setdefault(at, subset)) not in (subset, None):
            layout.problems.append(f"{place}: '{name}' is in both {first} and {subset}.")
            found[at] = None
    for at, pair in enumerate(pairs if rows else ()):
        pair.subset = found.get(at)


def _from_json(path: Path) -> Iterator[tuple[str, str, str]]:
    lists = read_json(path, MAX_TABLE_MIB)
    subsets = (
        {key: names.key_subset(names.folder_key(key)) for key in lists} if isinstance(lists, dict) else {}
    )
    if not set(subsets.values()) & set(SUBSETS):
        raise InputError(f"{path}: has no train, val or test list.", _FORM)
    for key, subset in subsets.items():
        ids = lists[key] or []
        if subset and not (isinstance(ids, list) and all(isinstance(each, str | int) for each in ids)):
            raise InputError(f"{path}: `{key}` is not a list of pair ids.", _FORM)
        if subset:
            yield from ((str(path), str(each), subset) for each in ids)


def _from_lists(root: Path | None, listing: Listing) -> Iterator[tuple[str, str, str]]:
    for below in listing.under(root, frozenset({"txt"})) if root else ():
        if root and (subset := list_subset(os.path.basename(below))):
            for number, line in enumerate(read_text(root / below, MAX_TABLE_MIB).split("\n"), 1):
                if line.strip() and not line.startswith("#"):
                    yield f"{root / below}, line {number}", line.strip(), subset
