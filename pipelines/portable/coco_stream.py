"""Writing detections as one COCO file, a pair at a time, in constant memory."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any, Dict, Sequence

from .boxes import Detections, to_xywh

DETECTIONS = "detections.json"
OPENING = '{"info":{"description":"rgbt detections"'
"""How such a file starts, which tells it from a user's own."""


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


class CocoStream:
    """A context manager. Images, annotations and categories are numbered from 1."""

    def __init__(self, path: Path, classes: Sequence[str], info: Dict[str, Any]) -> None:
        self.images = self.detections = 0
        # Both lists grow with the input, so one waits on disk until the other is closed.
        self._spool = tempfile.TemporaryFile("w+", encoding="ascii", dir=str(path.parent))  # noqa: SIM115
        self._file = path.open("w", encoding="ascii")
        details = "".join(f",{_compact(key)}:{_compact(value)}" for key, value in info.items())
        categories = [{"id": index + 1, "name": name} for index, name in enumerate(classes)]
        self._file.write(f'{OPENING}{details}}},\n"categories":{_compact(categories)},\n"annotations":[')

    def add(self, pair_id: str, size_wh: Sequence[int], found: Detections, file_name: str = "") -> None:
        self.images += 1
        image = {"id": self.images, "pair": pair_id, "file_name": file_name or pair_id}
        image.update(width=int(size_wh[0]), height=int(size_wh[1]))
        self._spool.write(("\n" if self.images == 1 else ",\n") + _compact(image))
        boxes = to_xywh(found.boxes.astype(float)).tolist()
        for (x, y, width, height), score, label in zip(boxes, found.scores.tolist(), found.labels.tolist()):
            self.detections += 1
            self._file.write(
                ("\n" if self.detections == 1 else ",\n")
                + f'{{"id":{self.detections},"image_id":{self.images},"category_id":{label + 1},'
                f'"bbox":[{x:.3f},{y:.3f},{width:.3f},{height:.3f}],"score":{score:.6f},'
                f'"area":{width * height:.1f},"iscrowd":0}}'
            )

    def __enter__(self) -> "CocoStream":
        return self

    def __exit__(self, *error: Any) -> None:
        with self._file, self._spool:
            self._file.write('\n],\n"images":[')
            self._spool.seek(0)
            shutil.copyfileobj(self._spool, self._file)
            self._file.write("\n]}\n")
