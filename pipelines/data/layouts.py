"""Finding each camera's files in a folder, by the names that people and public sets give them."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import NamedTuple

from pipelines.data import names
from pipelines.data.aligned_copy import RECORD, is_copy
from pipelines.data.listing import ADAS_TABLE, Listing
from pipelines.data.records import CAMERAS, SUBSETS
from pipelines.errors import InputError
from pipelines.spec.data import DataSpec

CITY_SCENE_RAW = "images_unprocessed"
_NOT_FRAMES = names.LABEL_FOLDERS | {"annotatedimages", "analyticsdata", "mask", "masks"}


class Entry(NamedTuple):
    """One camera's image or video. `id` is what its pair would be called."""

    path: str
    key: names.Key
    id: str


@dataclass
class Layout:
    """`name` is set where the folders alone tell which public set this is.

    `labels` is where to look for labels, less the `unread` folders, which hold other pairs.
    """

    entries: dict[str, list[Entry]] = field(default_factory=lambda: {camera: [] for camera in CAMERAS})
    name: str = ""
    table: Path | None = None
    labels: list[Path] = field(default_factory=list)
    unread: tuple[str, ...] = ()
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_folder(self, camera: str, folder: Path, listing: Listing, prefix: names.Key = ()) -> None:
        found = _frames(listing.under(folder, names.IMAGES)) or listing.under(folder, names.VIDEOS)
        self.entries[camera] += [
            Entry(f"{folder}{os.sep}{path}", (*prefix, *names.name_key(path)), names.pair_id(path))
            for path in found
        ]
        stems = {names.stem(path) for path in found}
        self.problems += [
            f"{folder / path}: unreadable; convert it to JPEG, PNG, TIFF or BMP."
            for path in listing.unsupported(folder)
            if path.rpartition(".")[0] not in stems
        ]


def find_layout(data: DataSpec, listing: Listing) -> Layout:
    layout = (
        _named_parts(data, listing) if data.rgb or data.thermal else _search(Path(data.root or ""), listing)
    )
    layout.table = data.pair_table or layout.table
    if data.annotations:
        layout.labels = [data.annotations]
    layout.problems += listing.problems
    return layout


def _frames(paths: list[str]) -> list[str]:
    """Less the masks and visualisations that some sets keep among their images."""
    folders = {path.rpartition("/")[0] for path in paths}
    kept = {each for each in folders if _NOT_FRAMES.isdisjoint(each.lower().split("/"))}
    return [path for path in paths if path.rpartition("/")[0] in kept]


def _named_parts(data: DataSpec, listing: Listing) -> Layout:
    places = {camera: place for camera in CAMERAS if (place := getattr(data, camera))}
    if data.rgb == data.thermal:
        raise InputError(
            f"{data.rgb}: named for both cameras.", "If the files' names tell the cameras apart, use --data."
        )
    if len({place.is_dir() for place in places.values()}) > 1:
        raise InputError("One camera is a folder and the other a file.", "Give two folders, or two files.")
    layout = Layout(labels=[data.root] if data.root else [each for each in places.values() if each.is_dir()])
    for camera, place in places.items():
        if place.is_dir():
            layout.add_folder(camera, place, listing)
        elif names.extension(place.name) in names.IMAGES | names.VIDEOS and place.is_file():
            first = (data.rgb or place).name
            layout.entries[camera].append(Entry(str(place), names.name_key(first), names.pair_id(first)))
        if not layout.entries[camera]:
            raise InputError(
                f"{place}: no images or videos here.", "Use JPEG, PNG, TIFF or BMP, or MP4, MOV, MKV or AVI."
            )
    return layout


def _search(root: Path, listing: Listing) -> Layout:
    if adas := _flir_adas(root, listing):
        return adas
    layout = Layout(labels=[root])
    if (root / CITY_SCENE_RAW).is_dir():
        # Its scripts write merged copies of the images and labels beside these originals.
        layout = Layout(name="City Scene (unregistered)")
        layout.labels = sorted(
            path
            for camera in CAMERAS
            for path in root.glob(f"annotations/*/*/{camera}/COCO/annotations.json")
        )
        root /= CITY_SCENE_RAW
    # Beside their originals, aligned copies would put one moment on both sides of a split.
    for skipped, extensions in product((_copies(root, listing), ()), (names.IMAGES, names.VIDEOS)):
        paths = [path for path in _frames(listing.under(root, extensions)) if not path.startswith(skipped)]
        if _by_folder(layout, root, paths, listing) or _by_suffix(layout, root, paths):
            layout.notes += [
                f"{root / folder}: not read, as `register --out` wrote it." for folder in skipped
            ]
            layout.unread += tuple(os.path.join(root / folder, "") for folder in skipped)
            return layout
    raise InputError(
        f"{root}: found no RGB and thermal images or videos.",
        "Call the folders rgb and thermal (or visible and infrared, vi and ir), "
        "or name them with --rgb and --thermal.",
    )


def _copies(root: Path, listing: Listing) -> tuple[str, ...]:
    """The folders under `root` that `register --out` wrote, each ending in a slash."""
    records = (path for path in listing.under(root, frozenset({"json"})) if path.endswith(f"/{RECORD}"))
    return tuple(folder for path in records if is_copy(root / (folder := path.removesuffix(RECORD))))


def _flir_adas(root: Path, listing: Listing) -> Layout | None:
    tops = [top for top in (root, root / "FLIR_ADAS_v2") if (top / "video_rgb_test").is_dir()]
    if not tops:
        return None
    tables = [place / ADAS_TABLE for place in (tops[0], tops[0].parent) if (place / ADAS_TABLE).is_file()]
    layout = Layout(name="FLIR ADAS v2", table=tables[0] if tables else tops[0] / ADAS_TABLE)
    layout.notes.append("Only the test videos of FLIR ADAS v2 are paired; its train and val are not read.")
    for camera in CAMERAS:
        layout.add_folder(camera, tops[0] / f"video_{camera}_test" / "data", listing, ("test",))
        layout.labels += tops[0].glob(f"video_{camera}_test/coco.json")
    return layout


def _camera_folder(folder: str) -> tuple[str, str] | None:
    """The innermost folder on the way to `folder` that is named for a camera, and that camera."""
    while folder:
        parent, _, name = folder.rpartition("/")
        if camera := names.folder_camera(name):
            return folder, camera
        folder = parent
    return None


def _by_folder(layout: Layout, root: Path, paths: list[str], listing: Listing) -> bool:
    homes = {folder: _camera_folder(folder) for folder in {path.rpartition("/")[0] for path in paths}}
    found = dict(sorted(filter(None, homes.values())))
    if set(found.values()) != set(CAMERAS):
        return False
    kept = _main_folders(found)
    layout.notes += [f"{root / folder}: not read." for folder in found if folder not in kept]
    others = {os.path.dirname(folder) for folder in found if folder not in kept} - {""}
    layout.unread = tuple(
        os.path.join(root, other, "")
        for other in others
        if not any(each.startswith(f"{other}/") for each in kept)
    )
    if len(kept) == 2:
        prefix = names.folder_key(next(folder for folder in kept if kept[folder] == "rgb"))
        for folder, camera in kept.items():
            layout.add_folder(camera, root / folder, listing, prefix)
        return True
    for path in paths:
        home = homes[path.rpartition("/")[0]]
        if home and home[0] in kept:
            layout.entries[home[1]].append(_entry(root, path))
    return True


def _main_folders(found: dict[str, str]) -> dict[str, str]:
    """Less strays: rgb_preview beside rgb, or old/rgb where the top folder has both cameras itself."""
    cameras = defaultdict(set)
    for folder, camera in found.items():
        cameras[names.folder_key(folder)].add(camera)
    plain = {
        folder: camera
        for folder, camera in found.items()
        if len(cameras[names.folder_key(folder)]) == 2
        or set(names.folder_key(folder.rpartition("/")[2])) <= set(SUBSETS)
    }
    top = {folder: camera for folder, camera in plain.items() if "/" not in folder}
    bare = {folder: camera for folder, camera in top.items() if set(names.folder_key(folder)) <= set(SUBSETS)}
    return next(choice for choice in (bare, top, plain, found) if len(set(choice.values())) == 2)


def _by_suffix(layout: Layout, root: Path, paths: list[str]) -> bool:
    cameras = {path: names.file_camera(path.rpartition("/")[2]) for path in paths}
    if not set(CAMERAS) <= set(cameras.values()):
        return False
    folders = {path.rpartition("/")[0] for path, camera in cameras.items() if camera}
    common = os.path.commonpath(list(folders))
    for path, camera in cameras.items():
        if camera:
            entry = _entry(root, path)
            layout.entries[camera].append(entry._replace(id=names.pair_id(path[len(common) :])))
        elif path.rpartition("/")[0] in folders:
            layout.problems.append(f"{root / path}: unpaired; its name does not say which camera took it.")
    return True


def _entry(root: Path, path: str) -> Entry:
    return Entry(f"{root}{os.sep}{path}", names.name_key(path), names.pair_id(path))
