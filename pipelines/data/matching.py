"""Pairing files by name or by a table, and finding the pair that a label or a list speaks of."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pipelines.data import names
from pipelines.data.layouts import Entry
from pipelines.errors import InputError
from pipelines.files import read_json, read_text

MAX_TABLE_MIB = 256
_SEVERAL = -1
_FRAME_NUMBER = re.compile(r"(.*?)[-_ ]?(?:frame|img|image)?[-_ ]?0*([0-9]+)", re.IGNORECASE)


class NameIndex:
    """Looks items up by the end of their path, since other files rarely spell out the whole of it."""

    def __init__(self, keys: Iterable[tuple[int, names.Key]], frames: bool = False) -> None:
        """With `frames`, keys end in a video's frame number, which other files may pad and prefix."""
        self.frames = frames
        self.otherwise: NameIndex | None = None
        self.ends: dict[str, tuple[int, str]] = {}
        for item, key in keys:
            for start in range(len(key)):
                end, before = self._joined(key, start)
                taken = self.ends.get(end)
                self.ends[end] = (item, before) if taken is None or taken[0] == item else (_SEVERAL, "")

    @staticmethod
    def _joined(key: names.Key, start: int) -> tuple[str, str]:
        # Joined by "_", so that KAIST's set06_V000_I00019 finds set06/V000/I00019.
        return "_".join(key[start:]).lower(), key[start - 1] if start else ""

    def find(self, name: str, folders: names.Key = ()) -> int:
        """The item called `name`, as seen from `folders`. Raises LookupError, with the cause, otherwise."""
        key = (*folders, *names.name_key(name.strip().replace("\\", "/")))
        if self.frames and (frame := _FRAME_NUMBER.fullmatch(key[-1])):
            key = (*key[:-1], *names.folder_key(frame[1]), frame[2])
        for start in range(len(key)):
            end, before = self._joined(key, start)
            if end in self.ends:
                item, its_before = self.ends[end]
                if item == _SEVERAL:
                    raise LookupError("matches several images; give its folder too")
                if before and before != its_before and names.shape(before) == names.shape(its_before):
                    break  # seq9/0001 is not seq1/0001, though no other frame is called 0001
                return item
        if self.otherwise:
            return self.otherwise.find(name, folders)
        raise LookupError("matches no image")

    def knows(self, name: str, folders: names.Key = ()) -> bool:
        try:
            return self.find(name, folders) >= 0
        except LookupError:
            return False


def unique(entries: list[Entry], problems: list[str]) -> dict[names.Key, Entry | None]:
    """Entries by key; None where several claim one."""
    claims = defaultdict(list)
    for entry in entries:
        claims[entry.key].append(entry)
    problems += [
        f"{rivals[0].path}: duplicated by {', '.join(each.path for each in rivals[1:])}; keep one."
        for rivals in claims.values()
        if len(rivals) > 1
    ]
    return {key: rivals[0] if len(rivals) == 1 else None for key, rivals in claims.items()}


def by_name(rgb: list[Entry], thermal: list[Entry], problems: list[str]) -> list[tuple[Entry, Entry]]:
    first, second = unique(rgb, problems), unique(thermal, problems)
    for own, other, lacking in ((first, second, "thermal"), (second, first, "RGB")):
        problems += [
            f"{entry.path}: unpaired; no {lacking} file has its name."
            for key, entry in own.items()
            if entry and key not in other
        ]
    return [(entry, partner) for key, entry in first.items() if entry and (partner := second.get(key))]


def by_table(
    rgb: list[Entry], thermal: list[Entry], table: Path, problems: list[str]
) -> list[tuple[Entry, Entry]]:
    sides = [list(filter(None, unique(entries, problems).values())) for entries in (rgb, thermal)]
    indexes = [NameIndex(enumerate(entry.key for entry in side)) for side in sides]
    matches: dict[Entry, Entry] = {}
    for place, *row in _read_table(table):
        found = []
        for name, side, index in zip(row, sides, indexes, strict=True):
            try:
                found.append(side[index.find(name)])
            except LookupError as error:
                problems.append(f"{place}: '{name}' {error}.")
        if len(found) == 2 and matches.setdefault(*found) != found[1]:
            problems.append(f"{place}: '{row[0]}' already has another partner.")
    used = {*matches, *matches.values()}
    problems += [
        f"{entry.path}: unpaired; {table.name} gives it no partner."
        for side in sides
        for entry in side
        if entry not in used
    ]
    return list(matches.items())


def _read_table(path: Path) -> list[tuple[str, str, str]]:
    """Rows of (where it stands, RGB name, thermal name)."""
    if names.extension(path.name) == "json":
        table = read_json(path, MAX_TABLE_MIB)
        if not isinstance(table, dict) or not all(isinstance(name, str) for name in table.values()):
            raise InputError(f"{path}: not a map of file names.", 'Write {"rgb name": "thermal name", ...}.')
        return [(str(path), rgb, thermal) for rgb, thermal in table.items()]
    text = read_text(path, MAX_TABLE_MIB)
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            for heading in reader:
                cameras = [names.folder_camera(cell.strip()) for cell in heading]
                if cameras.count("rgb") == cameras.count("thermal") == 1 and "." not in "".join(heading):
                    rgb, thermal = cameras.index("rgb"), cameras.index("thermal")
                    rows = (row + [""] * len(heading) for row in reader if "".join(row).strip())
                    return [(f"{path}, line {reader.line_num}", row[rgb], row[thermal]) for row in rows]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}.", "Save it as CSV.") from None
    raise InputError(f"{path}: has no heading with the columns rgb and thermal.", "Add the line rgb,thermal.")
