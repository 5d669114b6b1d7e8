"""The counts that `rgbt check` reports."""

from collections import Counter
from typing import Any

import numpy as np

from pipelines.data.reading import Reading
from pipelines.data.records import CAMERAS, joined_truth
from pipelines.portable.boxes import areas

BOX_SIZES = ("small", "medium", "large")
_SIZE_EDGES = (32**2, 96**2)  # COCO's


def summarise(reading: Reading) -> dict[str, Any]:
    dataset, pairs = reading.dataset, reading.dataset.pairs
    counts, truth = joined_truth(pairs)
    conditions = np.repeat(
        np.array([pair.condition or "" for pair in pairs], object), [n or 0 for n in counts]
    )
    conditions, truth = conditions[~truth.ignore], truth.select(~truth.ignore)
    sizes = np.searchsorted(_SIZE_EDGES, areas(truth.boxes), side="right")

    def by_class(among: Any) -> dict[str, int]:
        found = np.bincount(truth.labels[among], minlength=len(dataset.classes))
        return dict(zip(dataset.classes, found.tolist(), strict=True))

    def tally(name: str) -> dict[str, int]:
        return dict(Counter(filter(None, (getattr(pair, name) for pair in pairs))))

    return {
        "layout": dataset.layout,
        "aligned": dataset.aligned,
        "pairs": len(pairs),
        "labelled": len(pairs) - counts.count(None),
        "background": counts.count(0),
        "unlabelled": [pair.id for pair in pairs if pair.truth is None],
        "label_format": reading.label_format or None,
        "label_frame": dataset.label_frame,
        "boxes": by_class(slice(None)),
        "ignored": reading.ignored,
        "boxes_by_size": {name: by_class(sizes == at) for at, name in enumerate(BOX_SIZES)},
        "boxes_by_condition": {name: by_class(conditions == name) for name in tally("condition")},
        "conditions": tally("condition"),
        "sequences": len(tally("sequence")),
        "subsets": tally("subset"),
        "frame_sizes": {
            camera: dict(
                Counter("{}x{}".format(*getattr(pair, camera).size_wh) for pair in pairs).most_common()
            )
            for camera in CAMERAS
        },
        "thermal_depth": reading.thermal_depth,
        "problems": reading.problems,
        "notes": reading.notes,
    }
