"""Registering the pairs of one rig, by whichever way the spec asks for."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pipelines.data.images import read_pairs
from pipelines.data.records import Pair
from pipelines.data.sampling import evenly
from pipelines.errors import InputError
from pipelines.parallel import ordered_map
from pipelines.portable.lens import Lens
from pipelines.portable.rig import Rig
from pipelines.portable.transform import Transform
from pipelines.registration import orb
from pipelines.registration.calibration import known_lens
from pipelines.registration.estimate import Estimator, Fit
from pipelines.registration.footage import Footage, Frames, prepare
from pipelines.registration.framing import nearest_homography, shared_view
from pipelines.registration.given import given_transform
from pipelines.registration.recording import Stretch, check_recording, find_breaks
from pipelines.registration.selfcheck import Check
from pipelines.spec.register import RegisterSpec

SAMPLE = 24
# Pairs of equal size count as aligned when the fit moves points by less than this share of the width.
ALIGNED = 0.005
IDENTITY = Transform(np.eye(3))


@dataclass(frozen=True)
class Task:
    """One rig's pairs, and what the user knows about it."""

    pairs: list[Pair]
    given: Transform | None = None
    rgb_lens: Lens | None = None
    thermal_lens: Lens | None = None

    @classmethod
    def of(cls, name: str, pairs: list[Pair], settings: RegisterSpec) -> Task:
        sizes = pairs[0].rgb.size_wh, pairs[0].thermal.size_wh
        rgb = known_lens(settings.rgb_calibration, "rgb", sizes[0])
        thermal = known_lens(settings.thermal_calibration, "thermal", sizes[1])
        given = given_transform(settings.rigs.get(name, settings), sizes, (rgb or Lens(), thermal or Lens()))
        return cls(pairs, given, rgb, thermal)

    def known(self) -> list[Any]:
        return [each and each.to_dict() for each in (self.given, self.rgb_lens, self.thermal_lens)]


@dataclass
class Outcome:
    """With a `fault`, `rig` is only the best attempt, for the pictures."""

    pairs: list[Pair]
    method: str
    rig: Rig | None
    rgb_to_thermal: np.ndarray | None = None
    check: Check | None = None
    held_out: dict[str, float] = field(default_factory=dict)
    stretches: list[Stretch] = field(default_factory=list)
    breaks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    fault: str | None = None


def untouched(pairs: list[Pair], method: str) -> Outcome:
    return Outcome(pairs, method, Rig(), np.eye(3))


def register_rig(task: Task, settings: RegisterSpec) -> Outcome:
    sample = evenly(task.pairs, SAMPLE)
    estimator = Estimator(prepare(read_pairs(sample)), task.rgb_lens, task.thermal_lens, settings.radial)
    method, fit = _fit(task, sample, estimator, settings)
    if fit is None:
        return Outcome(task.pairs, method, None, fault="ORB found too few features to match")
    outcome = _framed(task, estimator.footage, method, fit, settings.size_wh)
    if outcome.rig is None and task.given:
        raise InputError(
            "Under the given transform the two cameras' views do not overlap.",
            "It must map RGB pixels to thermal pixels; try its inverse.",
        )
    if outcome.rig is None or (fit.check.fault and not task.given):
        outcome.fault = fit.check.fault or "the two cameras' views barely overlap"
        return outcome
    if fit.check.fault:
        outcome.warnings.append(f"The given transform is used unconfirmed: {fit.check.fault}.")
    else:
        _along_recording(task, fit.transform, outcome)
    return outcome


def _fit(
    task: Task, sample: list[Pair], estimator: Estimator, settings: RegisterSpec
) -> tuple[str, Fit | None]:
    if task.given:
        fits = [estimator.check(task.given)]
        if settings.refine and not (refined := estimator.refine([task.given])).check.fault:
            fits.append(refined)
        return "given", max(fits, key=lambda fit: fit.check.agreement)
    if _equal_sizes(task):
        fit = estimator.refine([IDENTITY])
        if not fit.check.fault and _barely_moves(task, estimator.footage, fit):
            return "auto", fit
    if settings.method == "auto":
        return "auto", estimator.estimate()
    return "orb", best_paper_fit(estimator, read_pairs(sample))


def best_paper_fit(estimator: Estimator, frames: Iterable[Frames]) -> Fit | None:
    """The paper needs its recipe to work on only one pair; the self-check says which."""
    found = filter(None, ordered_map(lambda pair: orb.paper_fit(*pair), frames))
    best = max(found, key=estimator.support, default=None)
    return best and estimator.check(best)


def _equal_sizes(task: Task) -> bool:
    return task.pairs[0].rgb.size_wh == task.pairs[0].thermal.size_wh


def _barely_moves(task: Task, footage: Footage, fit: Fit) -> bool:
    moved = footage.distance(Transform(nearest_homography(footage, fit.transform)), IDENTITY)
    return _equal_sizes(task) and moved < ALIGNED * task.pairs[0].thermal.size_wh[0]


def _framed(task: Task, footage: Footage, method: str, fit: Fit, size_wh: tuple[int, int] | None) -> Outcome:
    if not (task.given or fit.check.fault) and _barely_moves(task, footage, fit):
        return Outcome(task.pairs, "aligned", Rig(), np.eye(3), fit.check)
    view, first = shared_view(footage, fit.transform, size_wh), task.pairs[0]
    rig = view and Rig(fit.transform, first.rgb.size_wh, first.thermal.size_wh, list(view[0]), view[1])
    return Outcome(
        task.pairs, method, rig, nearest_homography(footage, fit.transform), fit.check, fit.held_out
    )


def _along_recording(task: Task, transform: Transform, outcome: Outcome) -> None:
    outcome.stretches = check_recording(task.pairs, transform)
    if unclear := [stretch for stretch in outcome.stretches if stretch.verdict == "unclear"]:
        outcome.warnings.append(
            f"The fit could not be confirmed in {_named(unclear)}: too dark or bare, or not the same scene."
        )
    if moved := [stretch for stretch in outcome.stretches if stretch.verdict == "moved"]:
        outcome.breaks = find_breaks(task.pairs, outcome.stretches, transform)
        finding = f"up to {max(stretch.moved_px for stretch in moved):.0f} px off in {_named(moved)}"
        if task.given:
            outcome.warnings.append(f"The given transform is used, but it is {finding}.")
        else:
            outcome.fault = f"the rig moved: one transform is {finding}"


def _named(stretches: list[Stretch]) -> str:
    ends = ((stretch.pairs[0], stretch.pairs[-1]) for stretch in stretches)
    names = list(
        dict.fromkeys(f"sequence {a.sequence}" if a.sequence else f"{a.id} to {b.id}" for a, b in ends)
    )
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
