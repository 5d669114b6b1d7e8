"""What scored pairs have in common with the pairs that a model has seen."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pipelines import progress
from pipelines.data.duplicates import Lookalikes, thumbnail
from pipelines.data.grouping import find_scenery
from pipelines.data.images import read_frame
from pipelines.data.records import CAMERAS, Pair
from pipelines.data.scan import frame_cache
from pipelines.workspace import locked


def seen(pairs: Sequence[Pair], digests: frozenset[str]) -> list[bool]:
    """Whether each pair has a frame among `digests`. A blank one, as of a covered lens, is no copy."""
    blank: dict[str, bool] = {}

    def is_seen(pair: Pair) -> bool:
        cameras = [camera for camera in CAMERAS if getattr(pair, camera).digest in digests]
        if len(cameras) != 1:
            return bool(cameras)
        source = getattr(pair, cameras[0])
        if source.digest not in blank:
            blank[source.digest] = not np.ptp(thumbnail(read_frame(source, cameras[0])))
        return not blank[source.digest]

    return [is_seen(pair) for pair in pairs]


def count_near_duplicates(pairs: list[Pair], trained: list[Pair], cache_folder: Path) -> int | None:
    """How many of `pairs` look like one of `trained`, by the split's own measure. None if a frame is gone."""
    everything, problems, thumbnails = [*pairs, *trained], list[str](), []
    with locked(cache_folder), frame_cache(cache_folder) as cache:
        for camera in CAMERAS:
            sources = [getattr(pair, camera) for pair in everything]
            frames = cache.scan({source.path: source.digest for source in sources}, camera, problems)
            if problems or any((source.frame or 0) >= len(frames[source.path]) for source in sources):
                progress.warn("Near-duplicates are not counted: some training frames can no longer be read.")
                return None
            content = b"".join(cache.thumbnail(frames[each.path][each.frame or 0].row) for each in sources)
            thumbnails.append(np.frombuffer(content, np.uint8).reshape(len(sources), -1))
    these, among = np.split(np.arange(len(everything)), [len(pairs)])
    lookalikes = Lookalikes(everything, np.hstack(thumbnails))
    lookalikes.scenery = find_scenery(everything, lookalikes)
    return len(np.unique(lookalikes.alike(these, among)[:, 0]))
