"""The records that every reader returns and every stage takes."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pipelines.files import fingerprint, read_json, write_json
from pipelines.portable.boxes import Truth, make_truth

SUBSETS = ("train", "val", "test")


class Source(NamedTuple):
    """An image file, or one frame of a video. `digest` identifies its content."""

    path: str
    frame: int | None = None
    size_wh: tuple[int, int] = (0, 0)
    digest: str = ""


@dataclass(slots=True)
class Pair:
    """`truth` is None where the pair is unlabelled. `register` fills in `rig` and `aligned_wh`."""

    id: str
    rgb: Source
    thermal: Source
    truth: Truth | None = None
    sequence: str | None = None
    condition: str | None = None
    subset: str | None = None
    rig: str = "default"
    aligned_wh: tuple[int, int] = (0, 0)

    @property
    def labels(self) -> Truth:
        assert self.truth is not None, f"{self.id} is unlabelled"
        return self.truth


@dataclass
class Dataset:
    """Pairs in recording order. `aligned` marks a layout that is known to be registered.

    `label_frame` is rgb, thermal or aligned, or None where nothing tells.
    """

    pairs: list[Pair]
    classes: list[str]
    label_frame: str | None = None
    aligned: bool = False
    layout: str = ""

    def select(self, ids: list[str]) -> list[Pair]:
        by_id = {pair.id: pair for pair in self.pairs}
        return [by_id[pair_id] for pair_id in ids]

    def save(self, path: Path) -> None:
        """Store the records with paths relative to the file, so that a project folder can move."""
        folders: dict[str, int] = {}

        def source(item: Source) -> list[object]:
            folder, name = os.path.split(item.path)
            return [folders.setdefault(folder, len(folders)), name, *item[1:]]

        pairs = [
            {
                **{name: getattr(pair, name) for name in Pair.__slots__},
                "rgb": source(pair.rgb),
                "thermal": source(pair.thermal),
                "truth": None if pair.truth is None else list(pair.truth),
            }
            for pair in self.pairs
        ]
        places = [[os.path.relpath(folder, path.parent), folder] for folder in folders]
        write_json(path, {**vars(self), "pairs": pairs, "folders": places}, indent=False)

    @classmethod
    def load(cls, path: Path) -> "Dataset":
        stored = read_json(path)
        folders = [
            str((path.parent / near).resolve()) if (path.parent / near).is_dir() else absolute
            for near, absolute in stored.pop("folders")
        ]
        for index, row in enumerate(stored["pairs"]):
            for camera in ("rgb", "thermal"):
                folder, name, frame, size_wh, digest = row[camera]
                row[camera] = Source(os.path.join(folders[folder], name), frame, tuple(size_wh), digest)
            row["truth"] = None if row["truth"] is None else make_truth(*row["truth"])
            stored["pairs"][index] = Pair(**{**row, "aligned_wh": tuple(row["aligned_wh"])})
        return cls(**stored)


def images_fingerprint(pairs: list[Pair]) -> str:
    return fingerprint([(pair.id, pair.rgb.digest, pair.thermal.digest) for pair in pairs])


def labels_fingerprint(pairs: list[Pair]) -> str:
    return fingerprint([pair.truth and list(pair.truth) for pair in pairs])


@dataclass
class Split:
    """Pair ids by subset. `near_duplicates` counts, for val and test, the pairs that have one in train."""

    train: list[str]
    val: list[str]
    test: list[str]
    near_duplicates: dict[str, int] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        write_json(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> "Split":
        return cls(**read_json(path))
