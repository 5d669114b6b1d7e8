"""Writing aligned frames as a data set of their own, and recognising one later."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pipelines import progress
from pipelines.data.aligned_copy import RECORD, read_record
from pipelines.data.images import read_pairs
from pipelines.data.records import Dataset, Pair, images_fingerprint
from pipelines.errors import InputError
from pipelines.files import check_format, fingerprint, read_json, to_json, write_bytes, write_json
from pipelines.metrics.coco_writing import coco_document
from pipelines.metrics.columns import TruthColumns
from pipelines.parallel import ordered_map
from pipelines.portable.bundle import checked_rig
from pipelines.portable.rig import Rig
from pipelines.workspace import locked

LABELS = "annotations.json"
FORMAT = 1


def write_aligned(dataset: Dataset, rigs: dict[str, Rig], out: Path) -> dict[str, Any]:
    """Write `rgb/`, `thermal/`, any labels, and the record that is returned. Resumes; overwrites nothing."""
    pairs = dataset.pairs
    record = {
        "format": FORMAT,
        "rigs": {name: rig.to_dict() for name, rig in rigs.items()},
        "pairs": {pair.id: pair.rig for pair in pairs},
        "frames": images_fingerprint(pairs),
    }
    _check_apart(out, pairs)
    _check_free(out, record)
    with locked(out):
        write_json(out / RECORD, record)
        # The RGB frame is written last, so it marks a finished pair.
        missing = [pair for pair in pairs if not _path(out, "rgb", pair, ".png").is_file()]

        def write(job: tuple[Pair, tuple[np.ndarray, np.ndarray]]) -> None:
            pair, (rgb, thermal) = job
            thermal = rigs[pair.rig].warp(thermal, "thermal")
            rgb = cv2.cvtColor(rigs[pair.rig].warp(rgb, "rgb"), cv2.COLOR_RGB2BGR)
            for camera, image in (("thermal", thermal), ("rgb", rgb)):
                suffix = ".png" if image.dtype in (np.uint8, np.uint16) else ".tiff"
                write_bytes(_path(out, camera, pair, suffix), cv2.imencode(suffix, image)[1].tobytes())

        jobs = zip(missing, read_pairs(missing), strict=True)
        for _ in progress.track(ordered_map(write, jobs), "Writing aligned frames", len(missing)):
            pass
        if labelled := [pair for pair in pairs if pair.truth is not None]:
            _write_labels(out / LABELS, to_json(_coco(labelled, dataset.classes)))
    return record


def _path(out: Path, camera: str, pair: Pair, suffix: str) -> Path:
    return out / camera / f"{pair.id}{suffix}"


def _check_apart(out: Path, pairs: list[Pair]) -> None:
    for sources in ([pair.rgb for pair in pairs], [pair.thermal for pair in pairs]):
        folders = {os.path.dirname(source.path) for source in sources if source.frame is None}
        if folders and out.is_relative_to(home := os.path.commonpath(list(folders))):
            raise InputError(
                f"{out} is among the data's frames, in {home}.", "Give --out a folder elsewhere."
            )


def _check_free(out: Path, record: dict[str, Any]) -> None:
    if out.is_file():
        raise InputError(f"{out} is a file.", "Give --out a new folder.")
    if (out / RECORD).is_file():
        if fingerprint(read_json(out / RECORD)) != fingerprint(record):
            raise InputError(
                f"{out} holds other frames, or another registration's, and labels may depend on them.",
                "Give --out a new folder, or delete this one.",
            )
    elif out.is_dir() and any(not path.name.startswith(".") for path in out.iterdir()):
        raise InputError(f"{out} is not empty.", "Give --out a new folder.")


def _write_labels(path: Path, content: bytes) -> None:
    if not path.exists():
        write_bytes(path, content)
    elif path.read_bytes() != content:
        progress.warn(f"{path} differs from the data's labels, and was kept. Delete it to have it rewritten.")


def _coco(pairs: list[Pair], classes: list[str]) -> dict[str, Any]:
    images = [
        {"file_name": f"{pair.id}.png", "width": pair.aligned_wh[0], "height": pair.aligned_wh[1]}
        | {key: value for key in ("sequence", "condition") if (value := getattr(pair, key))}
        for pair in pairs
    ]
    truth = TruthColumns.of([pair.labels for pair in pairs])
    return coco_document(images, classes, truth._replace(xywh=truth.xywh.round(2), area=truth.area.round(2)))


def exported_rigs(places: Iterable[Path]) -> dict[str, Rig]:
    """By pair id, the rig that wrote its frames, from the first of `places` that holds a record."""
    for place in places:
        if not (record := read_record(place)):
            continue
        path = place / RECORD
        check_format(path, record["format"], FORMAT)
        try:
            rigs = {name: checked_rig(values) for name, values in record["rigs"].items()}
            return {pair_id: rigs[name] for pair_id, name in record["pairs"].items()}
        except AttributeError, LookupError, TypeError, ValueError:
            raise InputError(
                f"{path}: was altered.", "Restore it, or run `rgbt register --out` again."
            ) from None
    return {}
