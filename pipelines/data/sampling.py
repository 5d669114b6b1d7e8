"""Choosing a few frames to stand for a recording."""

from collections.abc import Sequence

import numpy as np


def evenly[T](items: Sequence[T], count: int) -> list[T]:
    """At most `count` items in order, the first and last among them."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]
