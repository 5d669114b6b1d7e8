"""How quickly the report opens and answers in Chromium: `python -m benchmarks.report`."""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.scoring import FRAME_WH, simulated
from pipelines.metrics.columns import DetectionColumns, Reference
from pipelines.metrics.summary import summarise
from pipelines.reporting.drawing import encode
from pipelines.reporting.pages import embedded
from pipelines.reporting.report import ModelPart, Report, write_report
from pipelines.reporting.review import Review, worst_first
from pipelines.stages.visualize import EMBEDDED_FRAMES

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
_MOVE_SLIDER = """async (score) => {
  const start = performance.now(), slider = document.getElementById("score");
  slider.value = score;
  slider.dispatchEvent(new Event("input", { bubbles: true }));
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  return performance.now() - start;
}"""


def write_simulated(path: Path, reference: Reference, found: DetectionColumns) -> None:
    """A report whose pictures are noise, about as large as real ones."""
    facts = {
        "name": "run",
        "split": "test",
        "checkpoint": "best",
        "drop": None,
        "shift": 0,
        "threshold": None,
    }
    trust = {"optimistic": False, "near_duplicates": 0, "excluded": 0, "unscored_classes": []}
    part = ModelPart(Review("run", reference, found), summarise(reference, found) | facts | trust)
    noise = np.random.default_rng(0).integers(0, 120, (128, 320), np.uint8)
    picture = encode(cv2.resize(noise, (2 * FRAME_WH[0], FRAME_WH[1])), quality=75)
    path.with_name("frame.jpg").write_bytes(picture)
    inside = set(worst_first([part.review], 0.4)[:EMBEDDED_FRAMES])
    pictures = [
        embedded(picture) if at in inside else f"frame.jpg?{at}" for at in range(len(reference.images))
    ]
    write_report(path, Report([part], pictures, 0.4))


def main() -> None:
    from playwright.sync_api import sync_playwright

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=5000)
    parser.add_argument("--per-image", type=int, default=100, help="detections a pair")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        path = Path(folder, "report.html")
        write_simulated(path, *simulated(options.pairs, options.per_image))
        megabytes = path.stat().st_size / 1e6
        page = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        start = time.perf_counter()
        page.goto(path.as_uri() + "#gallery")
        page.wait_for_selector("#frames figure")
        print(f"{options.pairs} pairs, {megabytes:.0f} MB: opens in {time.perf_counter() - start:.2f} s")
        moves = [page.evaluate(_MOVE_SLIDER, score) for score in np.linspace(0.05, 0.95, 19).tolist()]
        print(f"Slider to paint: median {statistics.median(moves):.0f} ms, worst {max(moves):.0f} ms")


if __name__ == "__main__":
    main()
