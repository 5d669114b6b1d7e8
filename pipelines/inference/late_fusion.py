"""Late fusion: several models look at one pair, and their boxes are merged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipelines.errors import InputError
from pipelines.inference.model import Frame, Model
from pipelines.portable.boxes import Detections, ious
from pipelines.portable.network import CAMERAS
from pipelines.portable.rig import Rig

SAME_OBJECT_IOU = 0.5


def merge(found: Sequence[Detections], limit: int) -> Detections:
    """Join boxes of one class that overlap, at most one from each model.

    Corners are averaged by score, and the score is the chance that any model is right, so an object
    that only one camera can see keeps its score.
    """
    pooled = Detections(*(np.concatenate(column) for column in zip(*found, strict=True)))
    owners = np.repeat(np.arange(len(found)), [len(each.scores) for each in found])
    overlap = ious(pooled.boxes, pooled.boxes) * (pooled.labels[:, None] == pooled.labels)
    free = np.ones(len(owners), bool)
    merged = Detections(pooled.boxes.copy(), pooled.scores.copy(), pooled.labels)
    leaders = []
    for leader in np.argsort(-pooled.scores, kind="stable"):
        if not free[leader]:
            continue
        group = [leader]
        for other in set(range(len(found))) - {owners[leader]}:
            candidates = overlap[leader] * (free & (owners == other))
            if candidates.max() >= SAME_OBJECT_IOU:
                group.append(candidates.argmax())
        free[group] = False
        leaders.append(leader)
        merged.boxes[leader] = np.average(pooled.boxes[group], axis=0, weights=pooled.scores[group])
        merged.scores[leader] = 1 - np.prod(1 - pooled.scores[group].astype(float))
    kept = merged.select(np.array(leaders, np.int64))
    return kept.select(np.argsort(-kept.scores, kind="stable")[:limit])


@dataclass
class LateFusion(Model):
    """`backend` and `folder` are the first member's. Each member keeps its own input size and mapping."""

    members: Sequence[Model] = ()

    def prepare(self, rig: Rig, rgb: Frame, thermal: Frame, shift: int = 0) -> Any:
        """A member that needs an absent camera sits the pair out, unless all of them would."""
        absent = [camera for camera, frame in zip(CAMERAS, (rgb, thermal), strict=True) if frame is None]
        able = [all(map(member.card.works_without, absent)) for member in self.members]
        return [
            member.prepare(rig, rgb, thermal, shift) if works or not any(able) else None
            for member, works in zip(self.members, able, strict=True)
        ]

    def infer(self, prepared: Sequence[Any]) -> list[Detections]:
        found: list[list[Detections]] = [[] for _ in prepared]
        for index, member in enumerate(self.members):
            if rows := [row for row, inputs in enumerate(prepared) if inputs[index] is not None]:
                order = np.array([self.card.classes.index(name) for name in member.card.classes])
                for row, each in zip(rows, member.infer([prepared[row][index] for row in rows]), strict=True):
                    found[row].append(each._replace(labels=order[each.labels]))
        return [merge(each, self.card.max_detections) for each in found]


def fuse_models(members: Sequence[Model]) -> Model:
    """Classes are matched by name. Every member is given frames through the first one's registration."""
    if not members:
        raise InputError("No model was given.", "Give a run or a bundle.")
    first = members[0]
    if len(members) == 1:
        return first
    if len({member.folder.resolve() for member in members}) < len(members):
        raise InputError("The same model is given twice.", "Late fusion takes different runs or bundles.")
    known = [rig.to_dict() for rig in first.rigs.values()]
    for member in members[1:]:
        if not any(rig.to_dict() in known for rig in member.rigs.values()):
            raise InputError(
                f"{first.folder} and {member.folder} have different registrations.",
                "Give both the same one with `rgbt export --rigs FILE`.",
            )
    cards = [member.card for member in members]
    card = first.card._replace(
        classes=list(dict.fromkeys(name for each in cards for name in each.classes)),
        cameras=[camera for camera in CAMERAS if any(camera in each.cameras for each in cards)],
        optional_cameras=[camera for camera in CAMERAS if any(each.works_without(camera) for each in cards)],
    )
    name = "+".join(member.run_name for member in members)
    streams = min(member.streams for member in members)
    return LateFusion(
        card, first.backend, first.rigs, name, first.folder, first.precision, first.batch, streams, members
    )
