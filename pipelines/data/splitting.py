"""Splitting labelled pairs into train, val and test without leaks."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipelines.data.balance import LEFT_OUT, TEST, TRAIN, UNDECIDED, VAL, contents, deal
from pipelines.data.duplicates import Lookalikes, components
from pipelines.data.grouping import find_scenery, groups_of, is_one_scene, units_of
from pipelines.data.records import SUBSETS, Pair, Split
from pipelines.errors import InputError
from pipelines.spec.split import SplitSpec

MOST_LOST = 0.75  # of a subset, to near-duplicates in one unchanging scene

MOST_HELD_OUT = 0.6


class Plan(NamedTuple):
    """`sides` are those that the data supplies; the UNDECIDED pairs give the shares `val` and `test`."""

    sides: np.ndarray
    val: float
    test: float


class Outcome(NamedTuple):
    split: Split
    sides: np.ndarray
    method: str
    notes: list[str]


def plan_split(pairs: Sequence[Pair], settings: SplitSpec) -> Plan:
    if settings.resplit or not any(pair.subset for pair in pairs):
        return Plan(np.full(len(pairs), UNDECIDED), settings.val, settings.test)
    sides = np.array([SUBSETS.index(pair.subset) if pair.subset else LEFT_OUT for pair in pairs])
    if settings.val_as_test and TEST not in sides:
        sides[sides == VAL] = TEST
    if VAL in sides:
        return Plan(sides, 0, 0)
    return Plan(
        np.where(sides == TRAIN, UNDECIDED, sides), settings.val, 0 if TEST in sides else settings.test
    )


def make_split(
    pairs: Sequence[Pair], thumbnails: np.ndarray, settings: SplitSpec, earlier: np.ndarray | None = None
) -> Outcome:
    """`earlier` holds the sides that pairs had before, which they keep, and UNDECIDED for new ones."""
    plan = plan_split(pairs, settings)
    notes: list[str] = []
    lookalikes = Lookalikes(pairs, thumbnails)
    _refuse_copies(pairs, plan.sides, lookalikes)
    lookalikes.scenery = find_scenery(pairs, lookalikes)
    sides, free = plan.sides.copy(), plan.sides == UNDECIDED
    methods = ["supplied"] * int(not free.all())
    if unlisted := int((sides == LEFT_OUT).sum()):
        notes.append(
            f"{unlisted} labelled pairs are left out, because the supplied split does not list them."
        )
    if free.any():
        before = np.where(free, UNDECIDED if earlier is None else earlier, LEFT_OUT)
        carved, method = _carve(pairs, lookalikes, plan, settings, before, notes)
        sides[free] = carved[free]
        methods += [method] * bool(plan.val or plan.test or not methods)
        if lost := int((sides[free] == LEFT_OUT).sum()):
            notes.append(f"{lost} pairs are left out, because they duplicate pairs on another side.")
    members = [np.flatnonzero(sides == side) for side in (TRAIN, VAL, TEST, LEFT_OUT)]
    train, val, test, left_out = ([pairs[at].id for at in each.tolist()] for each in members)
    near = {
        SUBSETS[side]: len(np.unique(lookalikes.alike(members[side], members[TRAIN])[:, 0]))
        for side in (VAL, TEST)
    }
    notes += [
        f"{count} {name} pairs have a near-duplicate in train." for name, count in near.items() if count
    ]
    if "blocks" not in methods and (cut := _cut_sequences(pairs, sides)):
        notes.append(
            f"{len(cut)} sequences, such as {cut[0]}, lie on several sides of the supplied or earlier split; "
            "split.resplit=true with a new split.seed deals them afresh."
        )
    for side, share in ((VAL, plan.val), (TEST, plan.test)):
        if share and free.any() and not len(members[side]):
            notes.append(f"There are too few distinct pairs or sequences for a {SUBSETS[side]} set.")
    return Outcome(Split(train, val, test, near, left_out), sides, " + ".join(methods), notes)


def _cut_sequences(pairs: Sequence[Pair], sides: np.ndarray) -> list[str]:
    seen = {
        (pair.sequence, side) for pair, side in zip(pairs, sides.tolist(), strict=True) if side != LEFT_OUT
    }
    return sorted(name for name, count in Counter(name for name, _ in seen).items() if name and count > 1)


def _refuse_copies(pairs: Sequence[Pair], sides: np.ndarray, lookalikes: Lookalikes) -> None:
    sides = np.where(sides == UNDECIDED, TRAIN, sides)
    links = [lookalikes.identical(np.flatnonzero(sides == s), np.flatnonzero(sides < s)) for s in (VAL, TEST)]
    copies = [
        f"{pairs[copy].id} ({SUBSETS[sides[copy]]}) and {pairs[first].id} ({SUBSETS[sides[first]]})"
        for copy, first in np.unique(np.concatenate(links), axis=0)
    ]
    if copies:
        raise InputError(
            f"The supplied split has identical images on both sides: {'; '.join(copies[:20])}"
            + (f"; and {len(copies) - 20} more." if len(copies) > 20 else "."),
            "Remove the copies, or make a new split: --set split.resplit=true",
            {"problems": copies},
        )


def _carve(
    pairs: Sequence[Pair],
    lookalikes: Lookalikes,
    plan: Plan,
    settings: SplitSpec,
    before: np.ndarray,
    notes: list[str],
) -> tuple[np.ndarray, str]:
    """Sides for the plan's UNDECIDED pairs, and how they were grouped. The others come back LEFT_OUT."""
    free = np.flatnonzero(plan.sides == UNDECIDED)
    chosen = [pairs[at] for at in free.tolist()]
    sequences = {pair.sequence for pair in chosen}
    enough = len(sequences) > (plan.val > 0) + (plan.test > 0) or (None in sequences and len(sequences) > 1)
    whole = settings.by == "auto" and enough and sequences != {None}
    if settings.by == "auto" and not whole and len(sequences) > 1:
        notes.append(f"{len(sequences)} sequences are too few to keep whole, so they are cut into blocks.")
    clusters = components(lookalikes.alike(free, free), len(pairs))[free]
    clusters = np.unique(clusters, return_inverse=True)[1]
    units = units_of(chosen, whole, settings.block)
    groups = groups_of(units, clusters, whole)

    if whole:
        named = np.array([pair.sequence is not None for pair in chosen])
        before[free[named]] = _reunite(before[free[named]], units[named])
    settled = _follow_neighbours(before[free], groups)
    # A group that is settled in several parts counts as several.
    _, first, parts = np.unique(groups * 8 + settled + 1, return_index=True, return_inverse=True)
    sides = before.copy()
    sides[free] = deal(contents(chosen, parts), settled[first], plan.val, plan.test, settings.seed)[parts]
    _separate(sides, before, lookalikes, is_one_scene(free, clusters, lookalikes))
    if not whole:
        _readmit(sides, (plan.sides == UNDECIDED) & (before == UNDECIDED), lookalikes)
    return sides, "sequences" if whole else "blocks"


def _reunite(before: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Make whole the sequences that an earlier split cut, as it did not know them; no pair leaves test."""
    dealt = (before != UNDECIDED) & (before != LEFT_OUT)
    held_out = np.zeros(groups.max() + 1, int)
    np.maximum.at(held_out, groups[dealt], before[dealt])
    # Not if that would use up the training set, as when one long recording was all there was.
    return (
        before
        if (held_out[groups] != TRAIN).mean() > MOST_HELD_OUT
        else np.where(dealt, held_out[groups], before)
    )


def _follow_neighbours(before: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """New pairs take the side of the nearest earlier pair in their group, if there is one."""
    places = groups.astype(np.int64) * 4 * len(groups) + np.arange(len(groups))
    known = np.flatnonzero((before != UNDECIDED) & (before != LEFT_OUT))
    if not len(known):
        return before
    known = known[np.argsort(places[known])]
    nearest = known[np.searchsorted((places[known][1:] + places[known][:-1]) / 2, places)]
    return np.where((before == UNDECIDED) & (groups[nearest] == groups), before[nearest], before)


def _separate(sides: np.ndarray, before: np.ndarray, lookalikes: Lookalikes, one_scene: bool) -> None:
    """Leave out one of each two duplicates that are still on different sides: the one with less claim."""
    old = before != UNDECIDED
    claims = [(old, TEST), (old, VAL), (old, TRAIN), (~old, TRAIN), (~old, VAL), (~old, TEST)]
    kept = np.zeros(len(sides), bool)
    for age, side in claims:
        these, others = np.flatnonzero(age & (sides == side)), np.flatnonzero(kept & (sides != side))
        lost = np.unique(lookalikes.alike(these, others)[:, 0])
        if one_scene and len(lost) > MOST_LOST * (sides == side).sum():
            # Nothing changes by enough to tell frames apart. They stay, and are counted beside the scores.
            lost = lookalikes.identical(these, others)[:, 0]
        kept[these] = True
        sides[lost], kept[lost] = LEFT_OUT, False


def _readmit(sides: np.ndarray, new: np.ndarray, lookalikes: Lookalikes) -> None:
    """Outside a whole sequence, a pair can join its duplicates if they are all on one side."""
    for side in (TRAIN, VAL, TEST):
        waiting = np.flatnonzero(new & (sides == LEFT_OUT))
        barred = lookalikes.alike(waiting, np.flatnonzero((sides != side) & (sides != LEFT_OUT)))[:, 0]
        sides[np.setdiff1d(waiting, barred)] = side
