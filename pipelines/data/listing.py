"""One walk over the user's folders, which is all that it takes to confirm that nothing has changed."""

import os
import stat
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pipelines.data import names
from pipelines.data.formats.yolo import NAME_FILES
from pipelines.errors import InputError
from pipelines.files import fingerprint, read_json
from pipelines.spec.data import DataSpec
from pipelines.workspace import MANIFEST

MAX_DEPTH = 32
MAX_ENTRIES = 3_000_000
SPLIT_FILE = "split.json"
ADAS_TABLE = "rgb_to_thermal_vid_map.json"
_OTHER_IMAGES = frozenset({"webp", "heic", "gif", "pgm", "ppm", "jp2", "dng", "exr", "npy", "raw"})
_WANTED = names.IMAGES | names.VIDEOS | names.LABELS | _OTHER_IMAGES
_CLUTTER = frozenset({"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})


@dataclass
class Listing:
    """`stamps` maps each file's path to text that changes whenever the file does."""

    stamps: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    _named: dict[tuple[str, str], str] = field(default_factory=dict)

    def named(self, folder: Path | str | None, name: str) -> str | None:
        """The path of the class or split file `name` in `folder`, however it is capitalised."""
        return self._named.get((str(folder), name))

    def add_named(self, folder: Path | str, present: Iterable[str], wanted: Collection[str]) -> None:
        for name in sorted(name for name in present if name.lower() in wanted):
            self.add(path := os.path.join(folder, name))
            self._named[str(folder), name.lower()] = path

    def fingerprint(self) -> str:
        return fingerprint([self.stamps, self.problems])

    def under(self, folder: Path | str, extensions: frozenset[str]) -> list[str]:
        """Paths relative to `folder`, with forward slashes."""
        prefix = os.path.join(folder, "")
        return [
            path[len(prefix) :].replace(os.sep, "/")
            for path in self.stamps
            if path.startswith(prefix) and names.extension(path) in extensions
        ]

    def unsupported(self, folder: Path | str) -> list[str]:
        return self.under(folder, _OTHER_IMAGES)

    def add(self, path: str) -> None:
        try:
            path.encode()
            found = os.stat(path)
        except UnicodeEncodeError:
            self.problems.append(f"{path!a}: the name is not UTF-8; rename the file.")
        except OSError as error:
            self.problems.append(f"{path}: unreadable ({error.strerror}).")
        else:
            if stat.S_ISREG(found.st_mode):
                # The change time catches an edit that keeps the size and restores the modification time.
                self.stamps[path] = f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"

    def walk(self, top: Path, workspace: Path | None) -> None:
        pending: list[tuple[str, tuple[str, ...]]] = [(str(top), ())]
        outputs: set[str] = set()
        seen = 0
        while pending:
            folder, parents = pending.pop()
            real = os.path.realpath(folder)
            if real in parents or (parents and real == str(workspace)):
                continue
            try:
                entries = {entry.name: entry.is_dir() for entry in os.scandir(folder)}
            except OSError as error:
                self.problems.append(f"{folder}: unreadable ({error.strerror}).")
                continue
            seen += len(entries)
            if len(parents) > MAX_DEPTH or seen > MAX_ENTRIES:
                raise InputError(
                    f"{top}: past the limit of {MAX_DEPTH} levels of folders or {MAX_ENTRIES:,} files.",
                    "Name the folder that holds just the data.",
                )
            if parents and MANIFEST in entries and ".lock" in entries:
                if (files := _output_files(folder)) is None:
                    continue  # an artifact of another workspace
                outputs.update(files)
            self.add_named(folder, entries, (*NAME_FILES, SPLIT_FILE))
            prefix = os.path.join(folder, "")
            for name in sorted(entries):
                if name.startswith(".") or name in _CLUTTER:
                    continue
                if entries[name]:
                    pending.append((prefix + name, (*parents, real)))
                elif names.extension(name) in _WANTED and prefix + name not in outputs:
                    self.add(prefix + name)


def _output_files(folder: str) -> list[str] | None:
    """What `--out` wrote in a folder that may also hold the user's files; None for a whole artifact."""
    try:
        manifest = read_json(Path(folder, MANIFEST))
        if "command" not in manifest["settings"]:
            return None
        return [os.path.join(folder, *name.split("/")) for name in (MANIFEST, *manifest["files"])]
    except InputError, LookupError, TypeError, AttributeError:
        return []  # Another tool's manifest hides nothing.


def beside(data: DataSpec) -> Path | None:
    """The folder whose split.json belongs to the data."""
    if data.root is None and data.rgb and data.thermal and data.rgb.parent == data.thermal.parent:
        return data.rgb.parent
    return data.root


def list_data(data: DataSpec, workspace: Path | None = None) -> Listing:
    if not data.names_frames:
        raise InputError(
            "No data is named.", "Pass --data DIR, or --rgb with --thermal, or run `rgbt init --data DIR`."
        )
    listing = Listing()
    walked: list[Path] = []
    for key in ("root", "rgb", "thermal", "annotations", "pair_table", "split_file"):
        path = getattr(data, key)
        if path is None:
            continue
        if not path.exists():
            raise InputError(f"{path}: does not exist.", f"Correct data.{key}.")
        if key == "root" and not path.is_dir():
            raise InputError(f"{path}: not a folder.", "Name a video or an image with --rgb and --thermal.")
        if not path.is_dir():
            listing.add(str(path))
        elif not any(path.is_relative_to(done) for done in walked) or not listing.under(path, _WANTED):
            listing.walk(path, workspace)
            walked.append(path)
    if data.root and (data.root.parent / ADAS_TABLE).is_file():
        listing.add(str(data.root.parent / ADAS_TABLE))
    for folder, wanted in (
        (beside(data), (SPLIT_FILE,)),
        (data.annotations and data.annotations.parent, NAME_FILES),
    ):
        if folder:
            listing.add_named(folder, os.listdir(folder), wanted)
    listing.problems = sorted(set(listing.problems))
    return listing
