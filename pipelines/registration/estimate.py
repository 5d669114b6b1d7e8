"""`method: auto`: propose rough transforms, refine the best, try a lens term, and check the result."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pipelines.portable.lens import Lens
from pipelines.portable.transform import Transform
from pipelines.registration import orb, search, selfcheck
from pipelines.registration.footage import Footage
from pipelines.registration.patches import Matcher, Matches
from pipelines.registration.solve import PLAIN, RGB_K, THERMAL_K, Evidence, Family, solve

ROUGH_VIEWS = 6
CONVINCING = 0.35
# Mean log odds per cell. A rough pass this good needs no rival; a lens term must gain this on held-out views.
OBVIOUS, LENS_GAIN = 0.45, 0.01
REACH = 6
BLURS = (3, 2, 2, 1.5, 1.5, 1, 1, 1)


@dataclass(frozen=True)
class Fit:
    """`held_out` is the patch agreement of `plain` and `radial` fits on views that they did not see."""

    transform: Transform
    check: selfcheck.Check
    held_out: dict[str, float] = field(default_factory=dict)

    @property
    def convincing(self) -> bool:
        return not self.check.fault and self.check.agreement >= CONVINCING


class Estimator:
    """`radial` allows a term to be estimated for each lens that is not known."""

    def __init__(
        self,
        footage: Footage,
        rgb_lens: Lens | None = None,
        thermal_lens: Lens | None = None,
        radial: bool = True,
    ) -> None:
        self.footage, self.few = footage, footage.some(ROUGH_VIEWS)
        self.family = Family(footage, rgb_lens, thermal_lens)
        unknown = [term for term, lens in ((RGB_K, rgb_lens), (THERMAL_K, thermal_lens)) if lens is None]
        # A lens term needs a second view to be tested on.
        self.free = (*PLAIN, *unknown) if radial and len(footage) > 1 else PLAIN

    @cached_property
    def rough(self) -> Matcher:
        return Matcher(self.few, 160, 10)

    @cached_property
    def fine(self) -> Matcher:
        return Matcher(self.footage, 320, 16)

    def check(self, transform: Transform) -> Fit:
        return Fit(transform, selfcheck.check(self.fine, transform))

    def support(self, transform: Transform) -> float:
        """A quick score by which to rank transforms."""
        return float(Evidence(self.rough.match(transform, REACH)).support(transform).sum())

    def estimate(self, thorough: bool = True) -> Fit:
        """The best-checked fit. The wider search runs only if the quick one does not convince."""
        fits = []
        for candidates in self._proposals(thorough):
            fits.append(self.refine(candidates))
            if fits[-1].convincing:
                break
        return max(fits, key=lambda fit: (not fit.check.fault, fit.check.agreement))

    def _proposals(self, thorough: bool) -> Iterator[list[Transform]]:
        # Frame onto frame, for cameras whose pictures were stretched to one view.
        whole = Transform(
            self.footage.thermal.to_raw((1, 1)) @ np.linalg.inv(self.footage.rgb.to_raw((1, 1)))
        )
        yield [*search.search(self.few, search.QUICK), whole]
        if thorough:
            yield [*search.search(self.few, search.THOROUGH), *orb.pooled_fit(self.few), whole]

    def refine(self, candidates: list[Transform]) -> Fit:
        """Finish the candidate that has most support after a first pass."""
        tried = []
        for candidate in candidates:
            tried.append(self._pass(self.rough, self.family.terms(candidate), PLAIN))
            if tried[-1][0] > OBVIOUS * self.rough.size_wh.prod() / self.rough.cell**2:
                break
        terms = max(tried, key=lambda each: each[0])[1]
        for matcher in (self.rough, self.fine):
            terms = self._pass(matcher, terms, self.free)[1]
        return self._finish(terms)

    def _pass(self, matcher: Matcher, terms: np.ndarray, free: tuple[int, ...]) -> tuple[float, np.ndarray]:
        evidence = Evidence(matcher.match(self.family.transform(terms), REACH))
        terms = solve(self.family, evidence, terms, free, BLURS)
        return float(evidence.support(self.family.transform(terms)).sum()), terms

    def _finish(self, terms: np.ndarray) -> Fit:
        free, held_out = self.free, {}
        folds = self.fine.match_folds(self.family.transform(terms), selfcheck.REACH, 1 + (free != PLAIN))
        if free != PLAIN:
            plain, radial = (self._held_out(folds, terms, each) for each in (PLAIN, free))
            held_out = {"plain": plain[1], "radial": radial[1]}
            free = free if radial[0] > plain[0] + LENS_GAIN else PLAIN
        pooled = sum(folds[1:], folds[0])
        transform = self.family.transform(self._solved(pooled, terms, free))
        return Fit(transform, selfcheck.judge(pooled, transform), held_out)

    def _solved(self, matches: Matches, terms: np.ndarray, free: tuple[int, ...]) -> np.ndarray:
        if free != self.free:
            terms = self.family.terms(self.family.transform(terms))
        return solve(self.family, Evidence(matches), terms, free, BLURS)

    def _held_out(self, folds: list[Matches], terms: np.ndarray, free: tuple[int, ...]) -> np.ndarray:
        """Fit to each half of the views, and give the other half's mean support and patch agreement."""
        scores = []
        for used, unused in (folds, folds[::-1]):
            transform = self.family.transform(self._solved(used, terms, free))
            support = Evidence(unused).support(transform)
            scores.append(
                (support.sum() / max(len(support), 1), selfcheck.judge(unused, transform).agreement)
            )
        return np.mean(scores, axis=0)
