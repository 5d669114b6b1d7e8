"""COCO scoring against pycocotools, from the same two files: `python -m benchmarks.scoring`."""

import argparse
import contextlib
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.metrics import bootstrap
from pipelines.metrics.coco_writing import write_annotations, write_detections
from pipelines.metrics.columns import DetectionColumns, Image, Reference, TruthColumns
from pipelines.stages.scoring.files import score_files

FRAME_WH = (640, 512)


def simulated(
    images: int, per_image: int = 30, classes: int = 3, seed: int = 0
) -> tuple[Reference, DetectionColumns]:
    """About seven boxes an image, some of them crowds, with a tenth of the images empty.

    Half the detections are loose copies of a box; the rest are clutter with lower scores.
    """
    random = np.random.default_rng(seed)

    def boxes(count: int) -> np.ndarray:
        sides = np.exp(random.uniform(2.3, 5.2, (count, 1)) + random.normal(0, 0.2, (count, 2))).clip(max=400)
        return np.hstack([random.random((count, 2)) * (FRAME_WH - sides), sides]).round(1)

    image = np.repeat(np.arange(images), random.poisson(8, images) * (random.random(images) > 0.1))
    xywh, label = boxes(len(image)), random.integers(classes, size=len(image))
    crowd, occlusion = random.random(len(image)) < 0.05, np.zeros(len(image), np.int8)
    truth = TruthColumns(image, label, xywh, xywh[:, 2] * xywh[:, 3], crowd, occlusion)

    half = images * per_image // 2
    copied, error = truth.select(random.integers(len(image), size=half)), random.random((half, 1))
    moved = np.abs(copied.xywh + random.normal(0, 0.2, (half, 4)) * error * np.tile(copied.xywh[:, 2:], 2))
    found = DetectionColumns(
        np.concatenate([copied.image, random.integers(images, size=half)]),
        np.concatenate([copied.label, random.integers(classes, size=half)]),
        np.vstack([moved.round(1), boxes(half)]),
        np.concatenate([(1 - error[:, 0]) * random.random(half), random.random(half) ** 4 * 0.6]).round(3),
    )
    frames = [
        Image(at + 1, f"{at:05}", FRAME_WH, f"clip{at // 100:02}", ("day", "night")[at // 100 % 2])
        for at in range(images)
    ]
    return Reference(frames, [f"class{label}" for label in range(classes)], truth), found


def pycocotools_figures(annotations: Path, detections: Path) -> list[float]:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(str(annotations))
        # loadRes fails on an empty list.
        found = COCO() if detections.read_text().strip() == "[]" else truth.loadRes(str(detections))
        scorer = COCOeval(truth, found, "bbox")
        scorer.evaluate()
        scorer.accumulate()
        scorer.summarize()
    return list(scorer.stats)


def twelve_figures(result: dict[str, Any]) -> list[float]:
    """Eval's result in pycocotools' order."""
    sizes = result["by_size"].values()
    figures = [result[key] for key in ("ap", "ap50", "ap75")] + [size["ap"] for size in sizes]
    figures += [result[key] for key in ("ar1", "ar10", "ar")] + [size["ar"] for size in sizes]
    return [-1 if figure is None else figure for figure in figures]


def _timed(name: str, work: Callable[[], Any]) -> tuple[Any, float]:
    start, start_cpu = time.perf_counter(), time.process_time()
    result = work()
    seconds = time.perf_counter() - start
    print(f"{name:<38}{seconds:7.2f} s ({time.process_time() - start_cpu:.2f} s of CPU in this process)")
    return result, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--per-image", type=int, default=30, help="detections an image")
    options = parser.parse_args()
    reference, found = simulated(options.images, options.per_image)
    print(f"{options.images} images, {len(reference.truth.label)} boxes, {len(found.label)} detections")
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "annotations.json"), Path(folder, "detections.json")
        write_annotations(files[0], reference)
        write_detections(files[1], found)
        command = [
            sys.executable,
            "-m",
            "rgbt_cli",
            "eval",
            f"--annotations={files[0]}",
            f"--detections={files[1]}",
        ]
        ours, our_seconds = _timed("rgbt, reading included", lambda: score_files(*files))
        _, whole = _timed("rgbt eval, the whole command", lambda: subprocess.check_output(command))
        theirs, their_seconds = _timed("pycocotools, reading included", lambda: pycocotools_figures(*files))
    print(
        f"Speed-up: {their_seconds / our_seconds:.1f}, or {their_seconds / whole:.1f} for the whole command"
    )
    print(
        f"Largest difference in the 12 figures: {np.abs(np.subtract(twelve_figures(ours), theirs)).max():.1e}"
    )
    units = bootstrap.resampling_units([image.sequence for image in reference.images])
    weights = bootstrap.draw_weights(units)
    _timed(
        f"{bootstrap.RESAMPLES} resamples of one run",
        lambda: bootstrap.resampled_ap(reference, found, units, weights),
    )


if __name__ == "__main__":
    main()
