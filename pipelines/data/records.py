"""The records that every reader returns and every stage takes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pipelines.files import fingerprint, read_json, write_json
from pipelines.portable.boxes import Truth, make_truth
from pipelines.portable.network import CAMERAS

SUBSETS = ("train", "val", "test")


class Source(NamedTuple):
    """An image file, or one frame of a video. `digest` identifies its content."""

    path: str
    frame: int | None = None
    size_wh: tuple[int, int] = (0, 0)
    digest: str = ""


@dataclass(slots=True)
class Pair:
    """`truth` is None where the pair is unlabelled. `register` fills in `rig` and `aligned_wh`.

    `label_wh` is the size of the picture that the boxes are measured in, or (0, 0) where nothing tells.
    """

    id: str
    rgb: Source
    thermal: Source
    truth: Truth | None = None
    sequence: str | None = None
    condition: str | None = None
    subset: str | None = None
    rig: str = "default"
    aligned_wh: tuple[int, int] = (0, 0)
    label_wh: tuple[int, int] = (0, 0)

    @property
    def labels(self) -> Truth:
        assert self.truth is not None, f"{self.id} is unlabelled"
        return self.truth


@dataclass
class Dataset:
    """Pairs in recording order. `aligned` marks a layout that is known to be registered.

    `label_frame` is rgb, thermal or aligned, or None where nothing tells. `anchor` is the camera that
    boxes follow where the two disagree; `register` fills it in.
    """

    pairs: list[Pair]
    classes: list[str]
    label_frame: str | None = None
    aligned: bool = False
    layout: str = ""
    anchor: str = "rgb"

    def select(self, ids: list[str]) -> list[Pair]:
        by_id = {pair.id: pair for pair in self.pairs}
        return [by_id[pair_id] for pair_id in ids]

    def save(self, path: Path, home: Path | None = None) -> None:
        """Store the records by column, with paths relative to the file, so that a project folder can move.

        `home` is the folder that the file will be loaded from, if it is written in a scratch folder.
        """
        folders: dict[str, int] = {}
        columns: dict[str, Any] = {name: [getattr(pair, name) for pair in self.pairs] for name in _PLAIN}
        for camera in CAMERAS:
            rows = columns[camera] = []
            for pair in self.pairs:
                source = getattr(pair, camera)
                folder, _, name = source.path.rpartition(os.sep)
                index = folders.setdefault(folder, len(folders))
                rows.append((index, name, source.frame, *source.size_wh, source.digest))
        counts, truth = joined_truth(self.pairs)
        columns |= {"counts": counts, "truth": [column.ravel() for column in truth]}
        places = [[os.path.relpath(folder or ".", home or path.parent), folder] for folder in folders]
        write_json(path, {**vars(self), "pairs": columns, "folders": places}, indent=False)

    @classmethod
    def load(cls, path: Path) -> Dataset:
        stored = read_json(path)
        folders = [
            os.path.join((path.parent / near).resolve() if (path.parent / near).is_dir() else absolute, "")
            for near, absolute in stored.pop("folders")
        ]
        columns = stored.pop("pairs")
        for camera in CAMERAS:
            columns[camera] = [
                Source(folders[folder] + name, frame, (width, height), digest)
                for folder, name, frame, width, height, digest in columns[camera]
            ]
        columns["truth"] = parted_truth(columns["counts"], make_truth(*columns["truth"]))
        for name in ("aligned_wh", "label_wh"):
            columns[name] = map(tuple, columns[name])
        return cls(list(map(Pair, *(columns[each.name] for each in fields(Pair)), strict=True)), **stored)


_PLAIN = [each.name for each in fields(Pair) if each.name not in (*CAMERAS, "truth")]


def joined_truth(pairs: Sequence[Pair]) -> tuple[list[int | None], Truth]:
    """Each pair's number of boxes (None if unlabelled), and all the boxes end to end."""
    truths = [make_truth(), *(pair.truth for pair in pairs if pair.truth is not None)]
    counts = [None if pair.truth is None else len(pair.truth.labels) for pair in pairs]
    return counts, Truth(*(np.concatenate(column) for column in zip(*truths, strict=True)))


def parted_truth(counts: Sequence[int | None], joined: Truth) -> list[Truth | None]:
    """The inverse of `joined_truth`."""
    boxes, labels, ignore, occlusion = joined
    truths: list[Truth | None] = []
    end = 0
    for count in counts:
        part = slice(end, end := end + (count or 0))
        truths.append(
            None if count is None else Truth(boxes[part], labels[part], ignore[part], occlusion[part])
        )
    return truths


def images_fingerprint(pairs: list[Pair]) -> str:
    return fingerprint([(pair.id, pair.rgb.digest, pair.thermal.digest) for pair in pairs])


def labels_fingerprint(pairs: list[Pair]) -> str:
    counts, truth = joined_truth(pairs)
    return fingerprint([counts, *truth])


@dataclass
class Split:
    """Pair ids by subset. `near_duplicates` counts, for val and test, the pairs that have one in train.

    `left_out` holds the labelled pairs that are in no subset.
    """

    train: list[str]
    val: list[str]
    test: list[str]
    near_duplicates: dict[str, int] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)

    def save(self, path: Path) -> None:
        write_json(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Split:
        return cls(**read_json(path))
