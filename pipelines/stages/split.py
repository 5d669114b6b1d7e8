"""The split stage: train, val and test lists of pair ids."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pipelines import progress
from pipelines.data.balance import UNDECIDED
from pipelines.data.history import History
from pipelines.data.records import SUBSETS, Dataset, Pair, Split, joined_truth
from pipelines.data.splitting import make_split, plan_split
from pipelines.errors import InputError
from pipelines.files import fingerprint
from pipelines.spec import Spec
from pipelines.stages.check import DATASET, data_folder, load_thumbnails, stored_summary, usable
from pipelines.workspace import Artifact, locked

FILE = "split.json"
NO_TRAIN = "The split that came with this data has no training pairs."
RESPLIT = "To train on it all the same, make a new split: --set split.resplit=true"


def _artifact(spec: Spec) -> Artifact:
    return Artifact(spec.workspace / "split")


def _settings(spec: Spec) -> dict[str, Any]:
    return {"split": spec.split.plain(), "data": {"sequence_pattern": spec.data.sequence_pattern}}


def staleness(spec: Spec) -> str | None:
    if _artifact(spec).manifest() is None:
        return "not made yet"
    summary = stored_summary(spec)
    return _artifact(spec).stale(_settings(spec), summary["fingerprints"]) if summary else "the data changed"


@contextmanager
def _made(spec: Spec) -> Iterator[dict[str, Any]]:
    artifact = _artifact(spec)
    with usable(spec) as summary, locked(artifact.folder):
        if not summary["labelled"]:
            raise InputError(
                "No pair has labels, so there is nothing to split or train on.",
                "Put COCO, VOC, YOLO or KAIST labels beside the images, or name them in data.annotations.",
            )
        inputs = summary["fingerprints"]
        result = artifact.ensure(_settings(spec), inputs, lambda scratch: _build(spec, inputs, scratch))
        yield result | {"file": str(artifact.folder / FILE)}


def _build(spec: Spec, inputs: dict[str, str], scratch: Path) -> dict[str, Any]:
    dataset = Dataset.load(data_folder(spec) / DATASET)
    pairs = [pair for pair in dataset.pairs if pair.truth is not None]
    plan = plan_split(pairs, spec.split)
    # The history outlives the artifact, so that neither a kill nor a trial of other settings loses it.
    name = fingerprint([_settings(spec), plan.val, plan.test])
    place = os.path.relpath(spec.data.rgb or spec.data.root or ".", spec.workspace)
    history = History(_artifact(spec).folder / "history" / f"{name}.json", place, inputs)
    outcome = make_split(pairs, load_thumbnails(spec), spec.split, history.sides(pairs))
    dealt = np.flatnonzero(plan.sides == UNDECIDED)
    history.record([pairs[at] for at in dealt], outcome.sides[dealt])
    outcome.split.save(scratch / FILE)
    members = {
        name: [pairs[at] for at in np.flatnonzero(outcome.sides == side)] for side, name in enumerate(SUBSETS)
    }
    return {
        **{name: len(members[name]) for name in SUBSETS},
        "left_out": len(outcome.split.left_out),
        "method": outcome.method,
        "near_duplicates": outcome.split.near_duplicates,
        "boxes": {name: _boxes(members[name], dataset.classes) for name in SUBSETS},
        "conditions": {name: Counter(filter(None, (p.condition for p in members[name]))) for name in SUBSETS},
        "notes": outcome.notes + ([] if members["train"] else [f"{NO_TRAIN} {RESPLIT}"]),
    }


def _boxes(pairs: list[Pair], classes: list[str]) -> dict[str, int]:
    truth = joined_truth(pairs)[1]
    counts = np.bincount(truth.labels[~truth.ignore], minlength=len(classes))
    return dict(zip(classes, counts.tolist(), strict=True))


def split(spec: Spec) -> dict[str, Any]:
    """Write <workspace>/split/split.json."""
    with _made(spec) as result:
        return result


def load_split(spec: Spec, need_train: bool = True) -> Split:
    """The up-to-date split of the labelled pairs. A set of test pairs alone is refused if `need_train`."""
    with _made(spec) as result:
        if need_train and not result["train"]:
            raise InputError(NO_TRAIN, RESPLIT)
        for note in () if result["reused"] else result["notes"]:
            progress.warn(note)
        return Split.load(Path(result["file"]))
