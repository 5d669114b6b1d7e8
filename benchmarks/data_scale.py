"""Time and memory of `check` and `split` as a set grows: python -m benchmarks.data_scale [PAIRS ...]

The images are tiny, so that the figures show the cost of the records and not of decoding. They come from one
fixed camera, the hardest case for finding near-duplicates, and one in 200 is a noisy copy of an earlier one.
"""

import argparse
import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.command import measure_command

SIZE_WH = (64, 48)
CLASSES = ("person", "car", "bicycle")
BOXES_PER_PAIR = 5
COPY_EVERY = 200


def write_set(root: Path, pairs: int, labels: str) -> None:
    for folder in ("rgb", "thermal", "labels"):
        (root / folder).mkdir(parents=True)
    street = cv2.resize(np.random.default_rng(0).integers(0, 120, (6, 8), np.uint8), SIZE_WH)
    images = []
    annotations: list[dict[str, Any]] = []
    for number in range(pairs):
        is_copy = number % COPY_EVERY == COPY_EVERY - 1
        rng = np.random.default_rng(_original(number) if is_copy else number)
        frame, lines, name = street.copy(), [], f"{number:06d}"
        for x, y, label in rng.integers(0, (58, 36, len(CLASSES)), (BOXES_PER_PAIR, 3)).tolist():
            frame[y : y + 12, x : x + 6] = 170 + 40 * label
            lines.append(f"{label} {(x + 3) / SIZE_WH[0]} {(y + 6) / SIZE_WH[1]} 0.09375 0.25\n")
            annotations.append(
                {"id": len(annotations), "image_id": number, "category_id": label, "bbox": [x, y, 6, 12]}
            )
        if is_copy:
            frame += rng.integers(0, 3, frame.shape, np.uint8)
        cv2.imwrite(str(root / f"rgb/{name}.png"), frame)
        cv2.imwrite(str(root / f"thermal/{name}.png"), 255 - frame)
        images.append({"id": number, "file_name": f"{name}.png", "width": SIZE_WH[0], "height": SIZE_WH[1]})
        if labels == "yolo":
            (root / f"labels/{name}.txt").write_text("".join(lines))
    if labels == "coco":
        categories = [{"id": at, "name": name} for at, name in enumerate(CLASSES)]
        document = {"images": images, "annotations": annotations, "categories": categories}
        (root / "labels.json").write_text(json.dumps(document))


def _original(copy: int) -> int:
    return copy // COPY_EVERY * (COPY_EVERY // 4) * 2


def copies_across(folder: Path, pairs: int) -> int:
    lists = json.loads((folder / "workspace/split/split.json").read_text())
    sides = {int(name): side for side in ("train", "val", "test") for name in lists[side]}
    return sum(sides.get(n) != sides.get(_original(n)) for n in range(COPY_EVERY - 1, pairs, COPY_EVERY))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--labels", choices=("coco", "yolo"), default="coco")
    parser.add_argument(
        "--keep", type=Path, help="Keep the sets in this folder, and reuse those that are there."
    )
    options = parser.parse_args()
    print("| Pairs | Command | Wall, s | CPU, s | Peak MiB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for pairs in options.pairs:
            folder = (options.keep or Path(scratch)) / f"{options.labels}-{pairs}"
            if not folder.exists():
                # In another process, since a child's peak memory counts its parent's.
                with ProcessPoolExecutor(1) as pool:
                    pool.submit(write_set, folder / "data", pairs, options.labels).result()
            places = f"--data={folder / 'data'}", f"--workspace={folder / 'workspace'}"
            for command in ("check", "split", "check", "split"):
                result, seconds, cpu_seconds, peak_mib = measure_command(command, *places)
                figures = f"{seconds:.1f} | {cpu_seconds:.1f} | {peak_mib:.0f}"
                print(f"| {pairs:,} | {command}{', unchanged' * result['reused']} | {figures} |", flush=True)
            counts = ", ".join(f"{result[side]} {side}" for side in ("train", "val", "test", "left_out"))
            across = f"{copies_across(folder, pairs)} of {pairs // COPY_EVERY} copies cross the split"
            print(f"{counts}; {across}", file=sys.stderr)


if __name__ == "__main__":
    main()
