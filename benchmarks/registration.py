"""Registration's accuracy on rigs simulated from an aligned data set.

    python -m benchmarks.registration DATA --results FILE

Each fit is appended to FILE as it ends, and a rerun carries on from there. With --references, DATA's pairs
are instead registered one by one, and compared with known homographies.
"""

import argparse
import json
import tempfile
import time
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.rigs import SimulatedRig, noisy, stamped, with_bars
from pipelines import load_spec, progress
from pipelines.data.images import read_frame
from pipelines.data.records import Pair, Source
from pipelines.data.sampling import evenly
from pipelines.files import read_json
from pipelines.portable.transform import Transform
from pipelines.registration.estimate import Estimator
from pipelines.registration.fitting import best_paper_fit
from pipelines.registration.footage import Frames, gray, prepare
from pipelines.stages.check import load_dataset

NEGATIVE = ("unrelated", "mirrored", "blank")
ROWS = (
    *("varied", "varied-5", "night", "night-5", "static", "radial", *NEGATIVE),
    *("bars", "timestamps", "inverted", "160x120", "varied-5/orb", "night-5/orb", "static/orb"),
)
COUNTS = {"varied-5": (5, 5), "night-5": (5, 5), "static": (1, 1)}
Record = dict[str, Any]


@lru_cache(maxsize=1024)
def _frame(source: Source, camera: str) -> np.ndarray:
    return gray(read_frame(source, camera))


def _frames(pair: Pair) -> Frames:
    return _frame(pair.rgb, "rgb"), _frame(pair.thermal, "thermal")


def simulate(
    row: str, pairs: list[Pair], random: np.random.Generator
) -> tuple[SimulatedRig, list[Frames], list[Frames]]:
    """A rig, the aligned frames that it is shown, and what it records."""
    pool = [pair for pair in pairs if pair.condition == "night"] if row.startswith("night") else pairs
    fewest, most = (1, 5) if row in NEGATIVE else COUNTS.get(row, (5, 20))
    count = min(int(random.integers(fewest, most + 1)), len(pool))
    chosen = random.choice(len(pool), count, replace=False)
    frames = [_frames(pool[index]) for index in chosen]
    if row == "static":
        frames = [(noisy(frames[0][0], random), noisy(frames[0][1], random)) for _ in range(6)]
    elif row == "unrelated":
        others = (chosen + random.integers(len(pool) // 4, 3 * len(pool) // 4, count)) % len(pool)
        frames = [(rgb, _frames(pool[other])[1]) for (rgb, _), other in zip(frames, others, strict=True)]
    elif row == "blank":
        camera, sigma = random.integers(2), int(random.choice([0, 3]))
        for index, pair in enumerate(frames):
            flat = noisy(np.full_like(pair[camera], 40), random, sigma)
            frames[index] = (pair[0], flat) if camera else (flat, pair[1])
    width = 160 if row == "160x120" else None
    rig = SimulatedRig.draw(random, pool[0].thermal.size_wh, 0.1 * (row == "radial"), width)
    return rig, frames, [_spoiled(row, index, *pair) for index, pair in enumerate(rig.record(frames))]


def _spoiled(row: str, index: int, rgb: np.ndarray, thermal: np.ndarray) -> Frames:
    if row == "bars":
        return with_bars(rgb, 0), with_bars(thermal, 1)
    if row == "timestamps":
        return stamped(rgb, index), stamped(thermal, index)
    if row == "inverted":
        return rgb, 255 - thermal
    return rgb, thermal[:, ::-1].copy() if row == "mirrored" else thermal


def trial(row: str, seed: int, pairs: list[Pair], source: Transform) -> Record:
    """The paper's recipe gets the same rigs as the row that it is shown beside."""
    kind, _, method = row.partition("/")
    rig, originals, frames = simulate(kind, pairs, np.random.default_rng([seed, zlib.crc32(kind.encode())]))
    start = time.process_time()
    estimator = Estimator(prepare(frames))
    fit = best_paper_fit(estimator, frames) if method else estimator.estimate()
    record: Record = {
        "row": row,
        "seed": seed,
        "cpu_s": time.process_time() - start,
        "accepted": bool(fit and not fit.check.fault),
        "agreement": fit.check.agreement if fit else 0,
        "error": rig.error(fit.transform, source) if fit and kind not in NEGATIVE else 1e9,
    }
    if fit and record["accepted"] and 5 < record["error"] < 1e9:
        # Some pairs are themselves far off the rest of their set, as when the vehicle was turning.
        record["own_error"] = rig.error(fit.transform, Estimator(prepare(originals)).estimate().transform)
    return record


def report(records: list[Record]) -> None:
    print("| Row | Rigs | Accepted | Under 2 px | Under 5 px | Median px | Accepted, over 5 px | CPU s |")
    print("|---" * 8 + "|")
    for row in ROWS:
        if rows := [record for record in records if record["row"] == row]:
            error, accepted, cpu = (
                np.array([r[key] for r in rows]) for key in ("error", "accepted", "cpu_s")
            )
            near = [(accepted & (error < limit)).sum() for limit in (2, 5)]
            median = f"{np.median(error):.2f}" if np.median(error) < 1000 else "over 1000"
            scores = ["-"] * 3 if row in NEGATIVE else [*near, median]
            cells = (
                row,
                len(rows),
                accepted.sum(),
                *scores,
                (accepted & (error > 5)).sum(),
                f"{cpu.mean():.2f}",
            )
            print("| " + " | ".join(map(str, cells)) + " |")
    if own := [f"{record['own_error']:.1f}" for record in records if "own_error" in record]:
        print(
            f"\nAgainst a fit of their own untouched pairs, those over 5 px are off by {', '.join(own)} px."
        )
    print("\nA fit counts as under 2 or 5 px only if it was also accepted.")


def against_references(pairs: list[Pair], path: Path) -> None:
    references = read_json(path)
    print("| Pair | Accepted | Patches that agree | Error, thermal px |\n|---|---|---|---|")
    for pair in pairs:
        footage = prepare([_frames(pair)])
        fit = Estimator(footage).estimate()
        error = footage.distance(Transform(np.linalg.inv(references[pair.id])), fit.transform)
        print(
            f"| {pair.id} | {'no' if fit.check.fault else 'yes'} | {fit.check.agreement:.0%} | {error:.1f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--results", type=Path, default=Path("registration-results.jsonl"))
    parser.add_argument("--rows", nargs="*", default=ROWS, choices=ROWS)
    parser.add_argument("--rigs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000, help="Seeds under 1000 were used for tuning.")
    parser.add_argument("--references", type=Path, help="JSON: by pair id, a thermal-to-RGB homography.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as workspace:
        pairs = load_dataset(load_spec(None, {"data.root": given.data, "workspace": workspace})).pairs
    if given.references:
        return against_references(pairs, given.references)
    source = Estimator(prepare(map(_frames, evenly(pairs, 120)))).estimate().transform
    lines = given.results.read_text().splitlines() if given.results.exists() else []
    records = {(record["row"], record["seed"]): record for record in map(json.loads, lines)}
    has_night = sum(pair.condition == "night" for pair in pairs) >= 5
    for row in (row for row in given.rows if has_night or not row.startswith("night")):
        for seed in progress.track(range(given.first_seed, given.first_seed + given.rigs), row):
            if (row, seed) not in records:
                records[row, seed] = trial(row, seed, pairs, source)
                with given.results.open("a") as stream:
                    print(json.dumps(records[row, seed]), file=stream)
    report(list(records.values()))


if __name__ == "__main__":
    main()
