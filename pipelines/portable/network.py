"""What every back end of an exported graph has in common."""

from typing import Any, Callable, Dict, Tuple

import numpy as np

CAMERAS = ("rgb", "thermal")
Outputs = Tuple[np.ndarray, np.ndarray]
"""Boxes (N, points, 4) and scores (N, points, classes)."""
Network = Callable[[np.ndarray, np.ndarray], Outputs]


def pair_by_pair(
    run: Callable[[Dict[str, np.ndarray]], Outputs],
    inputs: Dict[str, Any],
    rgb: np.ndarray,
    thermal: np.ndarray,
) -> Outputs:
    """Feed a batch to a graph that takes one pair. `inputs` gives the type of each camera that it reads."""
    frames = {"rgb": rgb, "thermal": thermal}
    feeds = (
        {name: np.ascontiguousarray(frames[name][row : row + 1], dtype) for name, dtype in inputs.items()}
        for row in range(len(rgb))
    )
    boxes, scores = zip(*map(run, feeds))
    return np.concatenate(boxes), np.concatenate(scores)
