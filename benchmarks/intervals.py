"""How often `compare`'s 95% interval calls two equally good detectors different.

`python -m benchmarks.intervals`. Each detector has good and bad stretches of footage, as real ones do.
"""

import argparse

import numpy as np

from pipelines.metrics import bootstrap
from pipelines.metrics.columns import DetectionColumns, Image, Reference, TruthColumns

FRAMES, STRETCH, BOXES = 200, 10, 3


def _detector(truth: TruthColumns, random: np.random.Generator) -> DetectionColumns:
    # The stretches start anywhere, so they do not line up with the bootstrap's blocks.
    skill = random.beta(4, 2, FRAMES)[(truth.image + random.integers(STRETCH)) // STRETCH]
    lost = random.random(len(skill)) > skill
    xywh = truth.xywh + np.outer(lost, (0, 200, 0, 0))
    return DetectionColumns(truth.image, truth.label, xywh, random.random(len(skill)) - 0.3 * lost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials, random = parser.parse_args().trials, np.random.default_rng(0)
    image = np.repeat(np.arange(FRAMES), BOXES)
    xywh = np.tile([(10.0 + 100 * at, 10, 40, 80) for at in range(BOXES)], (FRAMES, 1))
    truth = TruthColumns(image, image * 0, xywh, xywh[:, 2] * xywh[:, 3], image < 0, image * 0)
    reference = Reference([Image(at, str(at)) for at in range(FRAMES)], ["person"], truth)
    pairs = [(_detector(truth, random), _detector(truth, random)) for _ in range(trials)]
    for units in (
        bootstrap.resampling_units([None] * FRAMES),
        bootstrap.Units(np.arange(FRAMES), FRAMES, "frames"),
    ):
        weights, wrong = bootstrap.draw_weights(units), 0
        for pair in pairs:
            first, second = (bootstrap.resampled_ap(reference, each, units, weights, ious=1) for each in pair)
            bounds = bootstrap.interval((second["ap50"] - first["ap50"])[1:], units.number)
            wrong += bounds is not None and not bounds[0] <= 0 <= bounds[1]
        print(f"Resampling {units.number} {units.kind}: {wrong} of {trials} called different")


if __name__ == "__main__":
    main()
