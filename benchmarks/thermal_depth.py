"""Does a 16-bit copy of a set train like the 8-bit one? python -m benchmarks.thermal_depth [--seeds N]

The copy of the demo scene spans 2,000 counts from 7,000 up, and one pixel in 2,000 is stuck hot or dead.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import cv2
import numpy as np

from pipelines import evaluate, load_spec, train
from pipelines.data.scene import write_scene
from pipelines.runs import find_run

FIRST_COUNT, SPAN = 7000, 2000
STUCK_SHARE = 1 / 2000


def stuck_pixels(shape: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(0).random(shape) < STUCK_SHARE


def deepened(frame: np.ndarray) -> np.ndarray:
    counts = np.rint(FIRST_COUNT + frame * (SPAN / 255)).astype(np.uint16)
    stuck = stuck_pixels(frame.shape)
    counts[stuck] = np.resize([16383, 0], stuck.sum())
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2, help="Seeds of the 8-bit set; the copy has seed 0.")
    with tempfile.TemporaryDirectory() as scratch:
        seeds, eight, deep = parser.parse_args().seeds, Path(scratch, "8-bit"), Path(scratch, "16-bit")
        write_scene(eight)
        shutil.copytree(eight, deep, ignore=shutil.ignore_patterns("thermal"))
        (deep / "thermal").mkdir()
        frames = {path.stem: cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in eight.glob("thermal/*")}
        for name, frame in frames.items():
            cv2.imwrite(str(deep / f"thermal/{name}.png"), deepened(frame))

        print("| Thermal | Seed | Test AP | Test AP50 |\n|---|---|---|---|")
        for root, seed in [*((eight, seed) for seed in range(seeds)), (deep, 0)]:
            workspace = root.with_name(f"{root.name} workspace")
            spec = load_spec(
                None, {"data.root": root, "workspace": workspace, "preset": "demo", "train.seed": seed}
            )
            train(spec)
            scores = evaluate(spec)
            print(
                f"| {root.name} | {seed} | {100 * scores['ap']:.1f} | {100 * scores['ap50']:.1f} |",
                flush=True,
            )

        mapping = find_run(workspace).card.thermal_mapping
        sound = ~stuck_pixels(next(iter(frames.values())).shape)
        first = np.concatenate([frame[sound][::17] for frame in frames.values()]).astype(float)
        mapped = np.concatenate([mapping(deepened(frame))[sound][::17] for frame in frames.values()])
        gain, offset = np.polyfit(first, mapped, 1)
        print(f"{mapping}: mapped = {gain:.3f} x original {offset:+.1f}")
        print(f"Mean error: {np.abs(mapped - first).mean():.2f} grey levels as it is,", end=" ")
        print(f"{np.abs((mapped - offset) / gain - first).mean():.2f} less that one gain and offset")


if __name__ == "__main__":
    main()
