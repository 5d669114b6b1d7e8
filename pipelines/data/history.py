"""Remembering each pair's side, so that more data moves no pair out of test."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pipelines.data.balance import LEFT_OUT, UNDECIDED
from pipelines.data.records import Pair
from pipelines.files import read_json, write_json


class History:
    """The sides dealt under one set of settings, also of pairs that have since been taken away.

    A pair is known by its id within the data at `place`, or by its images if it was renamed or moved.
    """

    def __init__(self, path: Path, place: str, inputs: dict[str, str]) -> None:
        self.path, self.place, self.inputs = path, place, inputs
        self.stored = read_json(path) if path.is_file() else {"inputs": None, "places": {}}

    def sides(self, pairs: Sequence[Pair]) -> np.ndarray:
        places = self.stored["places"]
        by_id = places.get(self.place, {})
        by_images = {images: side for known in places.values() for side, images in known.values()}
        present = {_images(pair) for pair in pairs if pair.id in by_id}
        sides = np.array(
            [
                by_id[pair.id][0]
                if pair.id in by_id
                else UNDECIDED
                if _images(pair) in present
                else by_images.get(_images(pair), UNDECIDED)
                for pair in pairs
            ]
        )
        if self.stored["inputs"] != self.inputs:
            sides[sides == LEFT_OUT] = UNDECIDED  # What they duplicated may be gone.
        return sides

    def record(self, pairs: Sequence[Pair], sides: np.ndarray) -> None:
        # The latest place goes last, so that it has the last word on images.
        known = self.stored["places"].pop(self.place, {})
        known |= {pair.id: (side, _images(pair)) for pair, side in zip(pairs, sides.tolist(), strict=True)}
        places = self.stored["places"] | {self.place: known}
        write_json(self.path, {"inputs": self.inputs, "places": places}, indent=False)


def _images(pair: Pair) -> str:
    return pair.rgb.digest + pair.thermal.digest
