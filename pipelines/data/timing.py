"""Pairing frames by time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

import numpy as np

from pipelines.data import video
from pipelines.data.layouts import Entry
from pipelines.spec.data import DataSpec

# Containers round times to the millisecond, and float64 holds a Unix time to under a microsecond.
_VIDEO_SLACK, _SLACK = 1e-3, 1e-6
MAX_DEFAULT_TOLERANCE = 0.06  # a little over half the frame time of a 9 Hz thermal camera
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_UNIX_DIGITS = {10: "s", 13: "ms", 16: "us", 19: "ns"}
_DATE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_T ]?(\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)(?:[-_.,]?(\d+))?"
)
_COUNT = re.compile(r"(\d+)(?:(?:\.|(?<=\d{10})[-_])(\d+))?")


def nearest[A, B](
    rgb: Iterable[tuple[float, A]], thermal: Iterable[tuple[float, B]], tolerance: float
) -> Iterator[tuple[A, B | None]]:
    """Each RGB item with the thermal item nearest in time, if near enough. Both come in order of time."""
    later = iter(thermal)
    best, following = next(later, None), next(later, None)
    for seconds, item in rgb:
        while best and following and abs(following[0] - seconds) <= abs(best[0] - seconds):
            best, following = following, next(later, None)
        yield item, best[1] if best and abs(best[0] - seconds) <= tolerance + _SLACK else None


def pair_frames[A, B](
    rgb_path: str,
    thermal_path: str,
    rgb: Iterable[tuple[float, A]],
    thermal: Iterable[tuple[float, B]],
    data: DataSpec,
) -> Iterator[tuple[A, B | None]]:
    """`nearest` for the frames of two videos, under the spec's offset and tolerance."""
    tolerance = data.time_tolerance
    if tolerance is None:
        tolerance = 0.5 / min(video.video_fps(rgb_path), video.video_fps(thermal_path))
    shifted = ((seconds + data.time_offset, item) for seconds, item in thermal)
    return nearest(rgb, shifted, tolerance + _VIDEO_SLACK)


def timestamp(name: str, unit: str | None) -> float | None:
    """Seconds from a date and time, a Unix time, decimal seconds, or a count of `unit`."""
    if unit is None and (date := _DATE.search(name)):
        try:
            year, month, day, hour, minute, second = map(int, date.groups()[:6])
            whole = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
            return whole + float(f"0.{date[7] or 0}")
        except ValueError:
            pass
    digits, fraction = max(_COUNT.findall(name), key=lambda parts: len("".join(parts)), default=("", ""))
    unit = unit or _UNIX_DIGITS.get(len(digits)) or ("s" if fraction else None)
    return float(f"{digits}.{fraction}") / _PER_SECOND[unit] if digits and unit else None


def by_time(
    rgb: list[Entry], thermal: list[Entry], data: DataSpec, problems: list[str], notes: list[str]
) -> list[tuple[Entry, Entry]]:
    """Pair images by the timestamps in their names, within each sequence's folder."""
    folders: dict[tuple[str, ...], tuple[list[tuple[float, Entry]], ...]] = defaultdict(lambda: ([], []))
    for side, entries in enumerate((rgb, thermal)):
        for entry in entries:
            seconds = timestamp(entry.key[-1], data.time_unit)
            if seconds is None:
                problems.append(
                    f"{entry.path}: no timestamp of a known unit in its name; see data.time_unit."
                )
            else:
                folders[entry.key[:-1]][side].append((seconds + side * data.time_offset, entry))
    matches, spare = [], 0
    for sides in folders.values():
        first, second = map(sorted, sides)
        tolerance = data.time_tolerance
        if tolerance is None:
            gaps = [np.median(np.diff([at for at, _ in side])) for side in (first, second) if len(side) > 1]
            tolerance = min(MAX_DEFAULT_TOLERANCE, float(max(gaps, default=1)) / 2)
        forward, back = list(nearest(first, second, tolerance)), list(nearest(second, first, tolerance))
        problems += [
            f"{entry.path}: unpaired; the other camera has no frame within {tolerance:.3g} s."
            for entry, partner in forward + back
            if partner is None
        ]
        matches += [(entry, partner) for entry, partner in forward if partner]
        spare += len({entry for entry, partner in back if partner} - {partner for _, partner in forward})
    if spare:
        notes.append(f"{spare} thermal images are unused, because another is nearer in time.")
    return matches
