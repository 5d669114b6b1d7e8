"""`method: auto`: propose rough transforms, refine the best, try a lens term, and check the result."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pipelines.portable.lens import Lens
from pipelines.portable.transform import Transform
from pipelines.registration import orb, search, selfcheck
from pipelines.registration.footage import Camera, Footage
from pipelines.registration.patches import Matcher, Matches
from pipelines.registration.solve import PLAIN, RGB_K, THERMAL_K, Evidence, Family, solve

ROUGH_VIEWS = 6
CONVINCING = 0.35
# A rough pass with this much support per cell needs no rival.
OBVIOUS = 0.45
# The support that a lens term must gain on views that it was not fitted to.
LENS_GAIN = 3
REACH = 6
# The window narrows, but stays wide enough to average over near and far objects, whose shifts differ.
BLURS = (3, 2.5, 2, 1.5, 1.5, 1.5, 1.5)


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
        self.free = (*PLAIN, *unknown) if radial else PLAIN

    @cached_property
    def rough(self) -> Matcher:
        return Matcher(self.few, 160, 10)

    @cached_property
    def fine(self) -> Matcher:
        return Matcher(self.footage, 320, 16)

    def check(self, transform: Transform) -> Fit:
        matches = self.fine.match(transform, selfcheck.REACH)
        return Fit(transform, selfcheck.check(self.footage, matches, transform))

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
        best = max(fits, key=lambda fit: (not fit.check.fault, fit.check.support))
        return best if best.convincing or not thorough else self._unless_flipped(best)

    def _unless_flipped(self, fit: Fit) -> Fit:
        """A nearly symmetric scene half fits its own mirror image, but fits better the right way round."""
        for flaw, steps in (("mirrored", (1, -1)), ("upside down", (-1, -1))):
            images = [image[:: steps[0], :: steps[1]].copy() for image in self.few.thermal.images]
            flipped = replace(self.few, thermal=Camera(images, self.few.thermal.box))
            rival = Estimator(flipped, radial=False).estimate(thorough=False).check
            if not rival.fault and rival.support > fit.check.support:
                return replace(fit, check=replace(fit.check, fault=f"one camera's picture is {flaw}"))
        return fit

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
        start = self.family.transform(terms)
        # A static scene has no second view to test a lens term on, so parts of the frame stand in.
        by_view = self.free != PLAIN and not self.footage.static
        folds = self.fine.match_folds(start, selfcheck.REACH, 1 + by_view)
        pooled, free, held_out = sum(folds[1:], folds[0]), self.free, {}
        if free != PLAIN:
            halves = folds if by_view else pooled.squares()
            plain, radial = (self._held_out(halves, terms, each) for each in (PLAIN, free))
            held_out = {"plain": plain[1], "radial": radial[1]}
            free = free if radial[0] > plain[0] + LENS_GAIN else PLAIN
        transform = self.family.transform(self._solved(pooled, terms, free))
        return Fit(transform, selfcheck.check(self.footage, pooled, transform), held_out)

    def _solved(self, matches: Matches, terms: np.ndarray, free: tuple[int, ...]) -> np.ndarray:
        if free != self.free:
            terms = self.family.terms(self.family.transform(terms))
        return solve(self.family, Evidence(matches), terms, free, BLURS)

    def _held_out(self, halves: list[Matches], terms: np.ndarray, free: tuple[int, ...]) -> list[float]:
        """Fit to each half, and give the other's mean support and patch agreement."""
        checks = [
            selfcheck.measure(unused, self.family.transform(self._solved(used, terms, free)))
            for used, unused in (halves, halves[::-1])
        ]
        return np.mean([(check.support, check.agreement) for check in checks], axis=0).tolist()
