"""KAIST's log-average miss rate, in its "reasonable" setting."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipelines.errors import InputError
from pipelines.metrics.columns import DetectionColumns, Reference
from pipelines.metrics.matching import FALSE_ALARM, HIT, Matches, match
from pipelines.portable.boxes import ANY_CLASS

FPPI = 10.0 ** (np.arange(9) / 4 - 2)
MIN_HEIGHT = 55
MAX_OCCLUSION = 1
MARGIN = 5
MAX_DETECTIONS = 1000
CONDITIONS = ("day", "night")
_PERSON = ("person", "pedestrian", "pedestrians", "people")
_UNCERTAIN = ("people", "person?", "cyclist", "__ignore__")
_RECORDING = re.compile(r"set(\d\d)[/\\_][Vv](\d{3})")
_NIGHT_SETS = (3, 4, 5, 9, 10, 11)


class Recording(NamedTuple):
    sequence: str
    condition: str
    subset: str


def kaist_recording(name: str) -> Recording | None:
    """What a frame's name in KAIST's form, such as set06/V000/I00019, tells."""
    if not (found := _RECORDING.search(name)):
        return None
    number = int(found[1])
    condition = "night" if number in _NIGHT_SETS else "day"
    return Recording(f"set{found[1]}/V{found[2]}", condition, "train" if number < 6 else "test")


def person_label(classes: Sequence[str]) -> int | None:
    """The class that the miss rate is about: the one named for people, or else the only one."""
    names = [name.casefold() for name in classes]
    return next((names.index(name) for name in _PERSON if name in names), 0 if len(names) == 1 else None)


def require_person(classes: Sequence[str]) -> int:
    person = person_label(classes)
    if person is None:
        raise InputError(
            f"KAIST's protocol is about people, and no class is named person ({', '.join(classes[:10])}).",
            "Use --protocol coco with COCO detections.",
        )
    return person


def kaist_matches(reference: Reference, detections: DetectionColumns) -> Matches:
    """One class: people who are short, hidden or at the border become ignore regions."""
    person = require_person(reference.classes)
    uncertain = [label for label, name in enumerate(reference.classes) if name.casefold() in _UNCERTAIN]
    truth = reference.truth.select(np.isin(reference.truth.label, [person, ANY_CLASS, *uncertain]))
    size = np.array([image.size_wh for image in reference.images]).reshape(-1, 2)[truth.image]
    corner, sides = truth.xywh[:, :2], truth.xywh[:, 2:]
    inside = ((corner >= MARGIN) & ((corner + sides <= size - MARGIN) | (size == 0))).all(axis=1)
    reasonable = inside & (sides[:, 1] >= MIN_HEIGHT) & (truth.occlusion <= MAX_OCCLUSION)
    ignore = truth.ignore | ~reasonable | (truth.label != person)
    found = detections.select(detections.label == person)
    return match(
        truth._replace(label=np.zeros_like(truth.label), ignore=ignore),
        found._replace(label=np.zeros_like(found.label)),
        classes=1,
        limit=MAX_DETECTIONS,
    )


def miss_rates(reference: Reference, detections: DetectionColumns) -> dict[str, float | None]:
    """In percent for `all`, `day` and `night`; None where there is nobody to find."""
    rates: dict[str, float | None] = dict.fromkeys(("all", *CONDITIONS))
    if person_label(reference.classes) is None:
        return rates
    matches = kaist_matches(reference, detections)
    for name in rates:
        member = np.array([name in ("all", image.condition) for image in reference.images], bool)
        if people := member[matches.truth.image[matches.counted[0]]].sum():
            outcome = matches.outcome[0, :1, member[matches.detections.image]].T
            hits, false_alarms = (np.cumsum(outcome == kind, axis=1) for kind in (HIT, FALSE_ALARM))
            rates[name] = float(log_average(hits, false_alarms, np.array([people]), member.sum()[None])[0])
    return rates


def log_average(
    hits: np.ndarray, false_alarms: np.ndarray, people: np.ndarray, images: np.ndarray
) -> np.ndarray:
    """(curves,) in percent, from running totals (curves, points) and counts (curves,)."""
    per_image = false_alarms / images[:, None]
    found = np.stack([np.max(hits, axis=1, where=per_image <= most, initial=0) for most in FPPI])
    return 100 * (1 - found / np.maximum(people, 1)).prod(axis=0) ** (1 / len(FPPI))
