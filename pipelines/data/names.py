"""What the names of files and folders say: the camera, the subset and the moment that they show."""

import re
import unicodedata
from functools import lru_cache

IMAGES = frozenset({"jpg", "jpeg", "png", "tif", "tiff", "bmp"})
VIDEOS = frozenset({"mp4", "m4v", "mov", "mkv", "webm", "avi", "mpg", "mpeg", "ts", "mts", "wmv"})
LABELS = frozenset({"json", "xml", "txt"})
_EXTENSIONS = IMAGES | VIDEOS | LABELS

_CAMERAS = {
    **dict.fromkeys(("rgb", "visible", "vis", "vi", "visual", "color", "colour", "eo", "optical"), "rgb"),
    **dict.fromkeys(("thermal", "ir", "infrared", "lwir", "mwir", "tir", "therm", "previewdata"), "thermal"),
}
_LETTERS = {"T": "thermal", "V": "rgb", "W": "rgb"}  # as drones name them
_SUBSETS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
LABEL_FOLDERS = frozenset({"label", "labels", "annotation", "annotations"})
_CONTAINERS = LABEL_FOLDERS | {"image", "images", "img", "imgs", "jpegimages", "frames", "data", "coco", ""}
_SUFFIX = re.compile(rf"(?:(?:^|[-_. ]|(?<=\d))((?ai:{'|'.join(_CAMERAS)}))|_([TVW]))$")
_PREFIX = re.compile(rf"((?ai:{'|'.join(_CAMERAS)}))(?:[-_. ]|(?=\d))")
_NUMBER = re.compile(r"[0-9]+")

Key = tuple[str, ...]
"""A path less its camera, extension and filler folders: equal for the two frames of a pair."""


def extension(name: str) -> str:
    return name.rpartition(".")[2].lower()


def stem(name: str) -> str:
    """Only known extensions go, so that a timestamp such as 17.25 stays whole."""
    head, dot, tail = name.rpartition(".")
    return head if dot and tail.lower() in _EXTENSIONS else name


def words(name: str) -> list[str]:
    return re.split(r"[-_. ]+", name.lower())


@lru_cache(4096)
def folder_camera(name: str) -> str | None:
    cameras = {_CAMERAS[word] for word in words(name) if word in _CAMERAS}
    return cameras.pop() if len(cameras) == 1 else None


def file_camera(name: str) -> str | None:
    found = _SUFFIX.search(stem(name)) or _PREFIX.match(name)
    if found is None:
        return None
    return _CAMERAS[found[1].casefold()] if found[1] else _LETTERS[found[2]]


def subset_in(name: str) -> str | None:
    """The one subset that a name such as coco_val or instances_train2017 speaks of."""
    subsets = {_SUBSETS.get(word.rstrip("0123456789")) for word in words(name)} - {None}
    return subsets.pop() if len(subsets) == 1 else None


def key_subset(folders: Key) -> str | None:
    return next((part for part in folders if part in _SUBSETS), None)


def _telling(name: str) -> str:
    told = "_".join(word for word in words(name) if word not in _CAMERAS and word not in _CONTAINERS)
    return _SUBSETS.get(re.sub("20[0-9][0-9]$", "", told), told)


@lru_cache(4096)
def folder_key(folder: str) -> Key:
    return tuple(filter(None, map(_telling, unicodedata.normalize("NFC", folder).split("/"))))


def name_key(path: str) -> Key:
    folder, _, name = path.rpartition("/")
    # macOS stores accented letters in two parts, and label files in one.
    bare = _SUFFIX.sub("", unicodedata.normalize("NFC", stem(name)))
    if prefix := _PREFIX.match(bare):
        bare = bare[prefix.end() :]
    return (*folder_key(folder), bare)


@lru_cache(4096)
def _id_folders(folder: str) -> Key:
    parts = (_telling(part) if folder_camera(part) else part for part in folder.split("/"))
    return tuple(part for part in parts if part.lower() not in _CONTAINERS)


def pair_id(path: str) -> str:
    """From the path of a frame under its camera's folder."""
    folder, _, name = path.rpartition("/")
    return "/".join(filter(None, (*_id_folders(folder), _SUFFIX.sub("", stem(name))))) or stem(name)


def natural(name: str) -> tuple[str, str]:
    """A sort key that puts 2 before 10."""
    return _NUMBER.sub(lambda number: number[0].zfill(20), name), name


def shape(name: str) -> str:
    """What seq1 and seq12 have in common."""
    return "subset" if name in _SUBSETS else _NUMBER.sub("#", name)
