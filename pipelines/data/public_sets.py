"""What the public sets' names tell: sequence, subset, day or night, and that their pairs are aligned."""

import os
import re
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from pipelines.data import names
from pipelines.data.records import Pair
from pipelines.metrics.kaist import kaist_recording

_KAIST = r"(?:.*/)?(set(?:0\d|1[01])[/_]v\d{3})[/_]i\d{5}"


def _kaist(pair: Pair, match: re.Match[str]) -> None:
    if recording := kaist_recording(match[1]):
        pair.sequence, pair.condition, pair.subset = recording


def _sequence(pair: Pair, match: re.Match[str]) -> None:
    pair.sequence = match[1]


def _msrs(pair: Pair, match: re.Match[str]) -> None:
    pair.condition = "day" if match[1] == "d" else "night"


class PublicSet(NamedTuple):
    """Every pair's RGB file matches `rgb_path`, and its key `key`, both in lower case.

    Where those are too common to tell, one of `marks` must be on its path or beside it.
    """

    name: str
    rgb_path: str
    key: str
    describe: Callable[[Pair, re.Match[str]], None] | None = None
    aligned: bool = True
    marks: tuple[str, ...] = ()


# Both patterns are strict, since to call someone's own rig aligned would skip its registration.
_SETS = (
    PublicSet("KAIST", "visible", _KAIST, _kaist),
    PublicSet("LLVIP", r"/visible/(train|test)/\d{6}\.jpg$", r"(?:.*/)?(\d\d)\d{4}", _sequence),
    PublicSet("FLIR aligned", r"/flir_\d{5}_rgb\.jpe?g$", ".*"),
    PublicSet("FLIR ADAS v2", "/video_rgb_test/", r"(?:.*/)?(video-.+)-frame-.*", _sequence, aligned=False),
    PublicSet("MSRS", r"/vi/\d{5}[dn]\.png$", r".*([dn])", _msrs),
    PublicSet("MSRS", r"/detection/vi/\d+\.png$", ".*"),
    PublicSet("M3FD", r"/vis?/\d{5}\.png$", ".*", marks=("M3FD", "Annotation", "meta/train.txt")),
    PublicSet("City Scene (registered)", r"/rgb/(train|val)/[^/]+\.png$", ".*", marks=("coco_train.json",)),
)
# As City Scene names its frames: the start of the recording, then the frame's number.
_RECORDING = re.compile(r"(\d\d-\d\d-\d\d_\d\d-\d\d-\d\d)_\d{6}$")


def _marked(pair: Pair, marks: tuple[str, ...]) -> bool:
    above = list(Path(pair.rgb.path).parents)[1:4]
    return not marks or any(mark in each.name or (each / mark).exists() for each in above for mark in marks)


def describe_pairs(pairs: list[Pair], keys: list[names.Key]) -> tuple[str, bool]:
    """Fill in what the pairs' paths tell. Returns the public set's name, if any, and if it is aligned."""
    common = len(
        list(takewhile(lambda parts: len(set(parts)) == 1, zip(*{key[:-1] for key in keys}, strict=False)))
    )
    for pair, (*folders, name) in zip(pairs, keys, strict=True):
        pair.subset = names.key_subset(tuple(folders))
        pair.condition = next((part for part in folders if part in ("day", "night")), None)
        if any(part not in (pair.subset, pair.condition) for part in folders[common:]):
            pair.sequence = "/".join(folders)
        elif recording := _RECORDING.search(name):
            pair.sequence = recording[1]
    for public in _SETS:
        if (
            pairs
            and _marked(pairs[0], public.marks)
            and all(
                re.search(public.rgb_path, pair.rgb.path.replace(os.sep, "/").lower())
                and re.fullmatch(public.key, "/".join(key).lower())
                for pair, key in zip(pairs, keys, strict=True)
            )
        ):
            for pair, key in zip(pairs, keys, strict=True):
                if public.describe and (match := re.fullmatch(public.key, "/".join(key).lower())):
                    public.describe(pair, match)
            equal = all(pair.rgb.size_wh == pair.thermal.size_wh for pair in pairs)
            return public.name, public.aligned and equal
    return "", False
