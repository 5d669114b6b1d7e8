"""Which pairs a model is scored on, and what that choice means for the figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pipelines import progress
from pipelines.data.aligned_copy import copied_ids
from pipelines.data.leakage import count_near_duplicates, seen
from pipelines.data.listing import beside
from pipelines.data.records import SUBSETS, Dataset, Pair, Split, images_fingerprint, labels_fingerprint
from pipelines.errors import InputError
from pipelines.files import fingerprint
from pipelines.metrics.columns import Image, Reference, TruthColumns
from pipelines.portable.boxes import ANY_CLASS
from pipelines.portable.rig import Rig
from pipelines.runs import Run
from pipelines.spec import Spec
from pipelines.stages.scoring.model import Location, ScoredModel, find_model

_PLACES = {"root", "rgb", "thermal", "annotations"}


@dataclass
class ScoredData:
    """`key` tells other data apart; it is empty for the model's own frozen data.

    Where this data or a run's is an aligned copy of the other, `twins` gives the run's pair by id.
    """

    dataset: Dataset
    split: Split
    rigs: dict[str, Rig]
    key: str = ""
    twins: dict[str, Pair] = field(default_factory=dict)

    def seen(self, pairs: list[Pair], digests: frozenset[str]) -> list[bool]:
        """Whether each pair, or its twin, has a frame among `digests`."""
        twins = [self.twins.get(pair.id, pair) for pair in pairs]
        return [
            own or {twin.rgb.digest, twin.thermal.digest} <= digests
            for own, twin in zip(seen(pairs, digests), twins, strict=True)
        ]


@dataclass
class Selection:
    """One subset, less the pairs that the model trained on unless the subset is train."""

    model: ScoredModel
    data: ScoredData
    subset: str

    @cached_property
    def listed(self) -> list[Pair]:
        """In recording order, which the bootstrap's blocks rely on."""
        ids = {i for name in SUBSETS if self.subset in (name, "all") for i in getattr(self.data.split, name)}
        return [pair for pair in self.data.dataset.pairs if pair.id in ids]

    @cached_property
    def pairs(self) -> list[Pair]:
        trained = self.data.seen(
            self.listed, frozenset() if self.subset == "train" else self.model.trained_on
        )
        return [pair for pair, known in zip(self.listed, trained, strict=True) if not known]

    @cached_property
    def classes(self) -> list[str]:
        """The data's classes that the model knows."""
        known = labels_by_name(self.data.dataset.classes, self.model.classes)
        if (known < 0).all():
            raise InputError(
                f"The model's classes ({', '.join(self.model.classes)}) and the data's "
                f"({', '.join(self.data.dataset.classes)}) have no name in common.",
                "Rename the data's classes to match the model's.",
            )
        return [name for name, label in zip(self.data.dataset.classes, known, strict=True) if label >= 0]

    @property
    def unscored_classes(self) -> list[str]:
        names = list(dict.fromkeys([*self.data.dataset.classes, *self.model.classes]))
        return [
            name for name, label in zip(names, labels_by_name(names, self.classes), strict=True) if label < 0
        ]

    @cached_property
    def reference(self) -> Reference:
        truth = TruthColumns.of([pair.labels for pair in self.pairs])
        label = labels_by_name(self.data.dataset.classes, self.classes)[truth.label]
        shared = truth.label == ANY_CLASS
        truth = truth._replace(label=np.where(shared, ANY_CLASS, label)).select(shared | (label >= 0))
        images = [
            Image(number, pair.id, pair.aligned_wh, pair.sequence, pair.condition)
            for number, pair in enumerate(self.pairs, 1)
        ]
        return Reference(images, self.classes, truth)

    @cached_property
    def fingerprint(self) -> str:
        rigs = {name: rig.to_dict() for name, rig in self.data.rigs.items()}
        facts = [self.data.dataset.classes, list(map(tuple, self.reference.images)), len(self.listed)]
        return fingerprint([images_fingerprint(self.pairs), labels_fingerprint(self.pairs), rigs, facts])

    def optimistic_because(self) -> str | None:
        if self.subset == "train" and any(self.data.seen(self.pairs, self.model.trained_on)):
            return "the model trained on these pairs"
        val = [pair for run in self.model.runs for pair in run.pairs("val")]
        count = sum(
            self.data.seen(self.pairs, frozenset(each.digest for p in val for each in (p.rgb, p.thermal)))
        )
        if self.subset == "val" and (count == len(self.pairs) or not self.model.runs):
            lacking = "" if self.data.split.test else "there is no test split, and "
            return f"{lacking}val also chooses the checkpoint and the threshold"
        return f"{count} of these pairs were in the val split that chose the checkpoint" if count else None

    def near_duplicates(self) -> int | None:
        """How many of the pairs look like a training pair. None if the training frames are out of reach."""
        if self.subset == "train":
            return None
        whole = not self.data.key and len(self.model.members) == 1 and len(self.pairs) == len(self.listed)
        if whole and self.subset in self.data.split.near_duplicates:
            return self.data.split.near_duplicates[self.subset]
        # The data at hand comes last, so its copy of a frame wins over a run's, which may have moved.
        known = [*(pair for run in self.model.runs for pair in run.pairs("train")), *self.data.dataset.pairs]
        by_digests = {(pair.rgb.digest, pair.thermal.digest): pair for pair in known}
        trained = [pair for digests, pair in by_digests.items() if self.model.trained_on.issuperset(digests)]
        return count_near_duplicates(self.pairs, trained, self.model.home) if trained else None


def labels_by_name(names: list[str], classes: list[str]) -> np.ndarray:
    """Each name's index in `classes`, or -1. Case matters only where it tells two classes apart."""
    index = {name.casefold(): at for at, name in enumerate(classes)} | {n: at for at, n in enumerate(classes)}
    return np.array([index.get(name, index.get(name.casefold(), -1)) for name in names], np.int64)


def find_data(spec: Spec, model: ScoredModel, spec_data: bool = False) -> ScoredData:
    """The run's frozen data, unless `spec_data` asks for the spec's and that is other data."""
    run = next(iter(model.runs), None)
    if run and spec_data and spec.data.annotations and not spec.data.names_frames:
        # Labels alone are new labels for the run's own frames.
        given = {f"data.{key}": value for key, value in spec.data.plain(exclude_defaults=True).items()}
        spec = run.spec.changed({**given, "workspace": spec.workspace})
    places = spec.data.plain(include=_PLACES)
    named = any(places.values())
    if run and not (spec_data and named and places != run.spec.data.plain(include=_PLACES)):
        if spec_data:
            progress.say(f"Using the pairs, classes and registration that {run.name} froze for this data.")
        return ScoredData(run.dataset, run.split, run.rigs)
    if not named:
        raise InputError(
            f"There is no data to score {model.name} on: its run is not in {spec.workspace}.",
            "Pass --data or --spec, or the --workspace that holds the run.",
        )
    from pipelines.stages.register import load_aligned
    from pipelines.stages.split import load_split, staleness

    key = fingerprint(spec.plain(include={"data", "register", "split"}))[:8]
    if run and staleness(spec):
        # Leave the registration and the split that training uses as they are.
        spec = spec.model_copy(update={"workspace": spec.workspace / "eval" / f"data-{key}"})
    dataset, rigs = load_aligned(spec)
    twins = {pair.id: pair for each in model.runs for pair in _twins(each, spec, dataset)}
    dataset = replace(dataset, pairs=[pair for pair in dataset.pairs if pair.truth is not None])
    if run and images_fingerprint(dataset.pairs) == images_fingerprint(run.dataset.pairs):
        # The same frames, moved or labelled again, keep the split that the model was trained with.
        return ScoredData(dataset, run.split, rigs, key)
    return ScoredData(dataset, load_split(spec, need_train=False), rigs, key, twins)


def _twins(run: Run, spec: Spec, dataset: Dataset) -> list[Pair]:
    ids = copied_ids(beside(spec.data), run.dataset.pairs) | copied_ids(beside(run.spec.data), dataset.pairs)
    return [pair for pair in run.dataset.pairs if pair.id in ids]


def select(model: ScoredModel, data: ScoredData, subset: str | None) -> Selection:
    """`subset`, by default test, or val where there is no test split."""
    chosen = Selection(model, data, subset or ("test" if data.split.test else "val"))
    if not chosen.listed:
        raise InputError(
            f"There are no {subset or 'test or val'} pairs to score {model.name} on.",
            "Train with split.test above 0, or give other data with --data.",
        )
    if not chosen.pairs:
        raise InputError(
            f"{model.name}, or a model that it started from, trained on every {chosen.subset} pair.",
            "Give footage that it has not seen with --data.",
        )
    return chosen


def require_same_pairs(selections: list[Selection]) -> None:
    """Refuse to put models side by side unless they are scored on the same frames and boxes."""
    first, *others = selections
    for other in others:
        ours, theirs = ({(p.rgb.digest, p.thermal.digest) for p in each.pairs} for each in (first, other))
        if images_fingerprint(first.pairs) != images_fingerprint(other.pairs):
            cause = f"{len(first.pairs)} and {len(other.pairs)} pairs, {len(ours & theirs)} in common"
        elif first.classes != other.classes:
            cause = f"the classes are {', '.join(first.classes)} and {', '.join(other.classes)}"
        elif not all(map(np.array_equal, first.reference.truth, other.reference.truth, strict=True)):
            cause = "the same frames, but other boxes (the labels or the registration changed)"
        else:
            continue
        raise InputError(
            f"{first.model.name} and {other.model.name} have different {first.subset} sets: {cause}.",
            "Train them on the same data and split, or give footage that neither has seen with --data.",
        )


def select_together(
    spec: Spec,
    runs: Sequence[Run | Location | None],
    subset: str | None,
    checkpoint: str,
    device: str,
    spec_data: bool,
) -> list[Selection]:
    """The same pairs for each run or bundle; None is the last trained run."""
    models = [
        find_model(spec.workspace, None, run, checkpoint, None, device)
        if isinstance(run, Location)
        else find_model(spec.workspace, run, None, checkpoint, None, device)
        for run in runs
    ]
    selections = [select(model, find_data(spec, model, spec_data), subset) for model in models]
    require_same_pairs(selections)
    return selections
