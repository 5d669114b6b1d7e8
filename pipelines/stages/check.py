"""The check stage: read and validate the data, and keep its records for every later stage."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pipelines import progress
from pipelines.data.duplicates import CELLS
from pipelines.data.listing import Listing, list_data
from pipelines.data.pairing import refusal
from pipelines.data.reading import read_dataset
from pipelines.data.records import Dataset, images_fingerprint, labels_fingerprint
from pipelines.data.scan import frame_cache
from pipelines.data.summary import summarise
from pipelines.errors import InputError
from pipelines.files import fingerprint
from pipelines.spec import Spec
from pipelines.workspace import Artifact, locked

DATASET = "dataset.json"
THUMBNAILS = "thumbnails.bin"
SHEET = "contact-sheet.jpg"
PROBLEMS_SHOWN = 1000


def data_folder(spec: Spec) -> Path:
    return spec.workspace / "data"


def _state(spec: Spec, listing: Listing) -> tuple[dict[str, Any], dict[str, str]]:
    return {"data": spec.data.plain(exclude={"skip_problems"})}, {"files": listing.fingerprint()}


def staleness(spec: Spec) -> str | None:
    return Artifact(data_folder(spec)).stale(*_state(spec, list_data(spec.data, spec.workspace)))


def stored_summary(spec: Spec) -> dict[str, Any] | None:
    """The summary if it is up to date. Makes nothing."""
    manifest = Artifact(data_folder(spec)).manifest()
    return None if manifest is None or staleness(spec) else dict(manifest["result"])


@contextmanager
def reading(spec: Spec) -> Iterator[dict[str, Any]]:
    """Bring the records up to date, problems or not, and yield their summary while holding their folder.

    Its `fingerprints` tell whether `images`, `labels` or `groups` changed, without loading the records.
    """
    listing, folder = list_data(spec.data, spec.workspace), data_folder(spec)
    places = (spec.data.root, spec.data.rgb, spec.data.thermal, spec.data.annotations)
    if any(place and place.is_relative_to(folder) for place in places):
        raise InputError(
            f"{folder}: holds your data, but rgbt would write there.", "Choose another --workspace."
        )

    def build(scratch: Path) -> dict[str, Any]:
        with frame_cache(folder) as cache, (scratch / THUMBNAILS).open("wb") as thumbnails:
            read = read_dataset(spec.data, listing, cache)
            pairs = read.dataset.pairs
            for pair, rows in zip(pairs, read.thumbnails, strict=True):
                if pair.truth is not None:
                    thumbnails.writelines(map(cache.thumbnail, rows))
        read.dataset.save(scratch / DATASET, folder)
        prints = {
            "images": images_fingerprint(pairs),
            "labels": fingerprint(
                [labels_fingerprint(pairs), read.dataset.classes, read.dataset.label_frame]
            ),
            "groups": fingerprint([(pair.sequence, pair.condition, pair.subset) for pair in pairs]),
        }
        return summarise(read) | {"fingerprints": prints}

    with locked(folder):
        summary = Artifact(folder, "check").ensure(*_state(spec, listing), build)
        listing.stamps.clear()
        yield summary


def _require_usable(spec: Spec, summary: dict[str, Any], shown: int) -> None:
    if summary["problems"] and not spec.data.skip_problems:
        raise refusal(summary["problems"], shown, summary)
    if not summary["pairs"]:
        raise InputError("No pair is usable.", "\n".join(summary["problems"][:shown]), summary)


@contextmanager
def usable(spec: Spec) -> Iterator[dict[str, Any]]:
    """`reading` for a stage: it stops on problems, and says what is being left out."""
    with reading(spec) as summary:
        _require_usable(spec, summary, shown=10)
        if not summary["reused"]:
            for note in summary["notes"]:
                progress.say(note)
            if summary["labelled"] and summary["unlabelled"]:
                progress.warn(
                    f"no labels for {progress.counted(len(summary['unlabelled']), 'pair')}; see `rgbt check`."
                )
        if summary["problems"]:
            progress.warn(
                f"skipping {progress.counted(len(summary['problems']), 'problem')}; see `rgbt check`."
            )
        yield summary


def load_dataset(spec: Spec) -> Dataset:
    """All usable pairs, with sizes and digests. Unlabelled ones have no `truth`."""
    with usable(spec):
        return Dataset.load(data_folder(spec) / DATASET)


def load_thumbnails(spec: Spec) -> np.ndarray:
    """A row for each labelled pair. Call it inside `usable`."""
    return np.fromfile(data_folder(spec) / THUMBNAILS, np.uint8).reshape(-1, 2 * CELLS)


def check(spec: Spec) -> dict[str, Any]:
    """Count what the data holds and draw a sample. Problems raise an InputError that names them all."""

    def draw(scratch: Path) -> dict[str, Any]:
        from pipelines.reporting.contact_sheet import write_contact_sheet

        write_contact_sheet(Dataset.load(data_folder(spec) / DATASET), scratch / SHEET)
        return {}

    with reading(spec) as summary:
        if summary["pairs"]:
            sheet = Artifact(spec.workspace / "check", "contact sheet")
            sheet.ensure({}, summary["fingerprints"], draw)
            summary["contact_sheet"] = str(sheet.folder / SHEET)
    _require_usable(spec, summary, PROBLEMS_SHOWN)
    return summary
