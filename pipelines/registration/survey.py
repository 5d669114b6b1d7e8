"""Registering a whole data set, which may need more than one transform."""

from dataclasses import replace
from itertools import pairwise

from pipelines.registration.fitting import Outcome, Task, register_rig
from pipelines.registration.groups import DEFAULT, name_after
from pipelines.spec.register import RegisterSpec

# Each round may find further moves within the parts that the last one made.
ROUNDS = 3


def register_all(tasks: dict[str, Task], settings: RegisterSpec) -> dict[str, Outcome]:
    """By rig name. A rig that moved becomes several, if each of them can be fitted."""
    pairs = [pair for task in tasks.values() for pair in task.pairs]
    asked = settings.breaks or settings.per_sequence or settings.ways or settings.rigs
    if len(tasks) > 1 and not asked and all(pair.rgb.size_wh == pair.thermal.size_wh for pair in pairs):
        # Aligned sets are often cropped to many sizes, with too few pairs of each to tell alone.
        whole = register_rig(Task(pairs), settings)
        if whole.method == "aligned" and not whole.fault:
            return {DEFAULT: whole}
    outcomes: dict[str, Outcome] = {}
    for name, task in tasks.items():
        outcomes |= _following_moves(name, task, settings, ROUNDS * settings.follow_moves)
    return outcomes


def _following_moves(name: str, task: Task, settings: RegisterSpec, rounds: int) -> dict[str, Outcome]:
    whole = register_rig(task, settings)
    if not (rounds and whole.fault and whole.breaks):
        return {name: whole}
    breaks = set(whole.breaks)
    starts = [index for index, pair in enumerate(task.pairs) if pair.id in breaks or not index]
    parts: dict[str, Outcome] = {}
    for start, stop in pairwise([*starts, None]):
        part = replace(task, pairs=task.pairs[start:stop])
        part_name = name_after(part.pairs[0].id) if start else name
        parts |= _following_moves(part_name, part, settings, rounds - 1)
        if any(outcome.fault for outcome in parts.values()):
            return {name: whole}
    where = ", ".join(whole.breaks)
    parts[name].warnings.append(
        f"{whole.fault[0].upper()}{whole.fault[1:]}. A new transform starts at {where}."
    )
    parts[name].breaks = whole.breaks + parts[name].breaks
    return parts
