"""Reading a bundle: an ONNX graph, and JSON for everything around it."""

import json
import zlib
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional

import numpy as np

from ..errors import InputError
from .card import ModelCard
from .network import CAMERAS
from .rig import Rig

FORMAT_VERSION = 2
DESCRIPTION = "bundle.json"
GRAPH = "model.onnx"
TRAINED_ON = "trained-on.json"
MAX_DESCRIPTION_MIB = 16
MAX_SIDE = 16384
_AGAIN = "Copy the whole bundle again, or export it again."


def checksum(graph: bytes) -> str:
    """Catches a damaged or swapped file, and is quick enough to check at every start."""
    return f"{zlib.crc32(graph):08x}"


class Bundle(NamedTuple):
    """`rejected_backends` failed a check at export. `probe` is what `parity.record_probe` gave."""

    folder: Path
    card: ModelCard
    rig: Rig
    precision: str
    target: Optional[str]
    origin: Dict[str, Any]
    rejected_backends: List[str]
    probe: Dict[str, Any]
    graph_checksum: str

    def to_dict(self) -> Dict[str, Any]:
        values = {
            "format": FORMAT_VERSION,
            **self._asdict(),
            "card": self.card.to_dict(),
            "rig": self.rig.to_dict(),
        }
        del values["folder"]
        return values

    def graph(self) -> bytes:
        """As bytes, so that a graph cannot make a back end open other files."""
        path = self.folder / GRAPH
        graph = path.read_bytes() if path.is_file() else b""
        if checksum(graph) != self.graph_checksum:
            raise InputError(f"{path}: missing, or not the file that was exported.", _AGAIN)
        return graph


def is_bundle(folder: Path) -> bool:
    return (folder / DESCRIPTION).is_file()


def checked_rig(values: Any) -> Rig:
    """Raises ValueError, TypeError or KeyError unless `values` describe a rig that can map a box."""
    rig = Rig.from_dict({**values})
    json.dumps(rig.to_dict(), allow_nan=False)
    if not rig.passes_through and min(rig.rgb_wh + rig.thermal_wh + rig.aligned_wh) < 1:
        raise ValueError("the rig's sizes must be positive")
    rig.from_aligned(np.ones((1, 4), np.float32), "rgb")
    return rig


def _check_values(bundle: Bundle) -> None:
    """People edit the thresholds and class names by hand."""
    card, probe = bundle.card, bundle.probe
    rules = {
        "min_score and nms_iou lie from 0 to 1": all(
            isinstance(value, (int, float)) and 0 <= value <= 1 for value in (card.min_score, card.nms_iou)
        ),
        "max_detections is a whole number": isinstance(card.max_detections, int) and card.max_detections > 0,
        "input_wh and strides are as exported": all(
            isinstance(side, int) and 0 < side <= MAX_SIDE for side in (*card.input_wh, *card.strides)
        ),
        "classes has a name for each of the network's": all(isinstance(name, str) for name in card.classes)
        and np.array(probe["scores"], float).shape
        == (len(np.array(probe["boxes"], float)), len(card.classes)),
        "cameras are rgb or thermal": {*card.cameras, *card.optional_cameras} <= set(CAMERAS),
        "anchor is rgb or thermal": card.anchor in CAMERAS,
        "thermal_mapping and realignment hold numbers": bool(
            np.isfinite([each + 0 for each in (*card.thermal_mapping[1:], *(card.realignment or ()))]).all()
        ),
        "origin names a run": isinstance(bundle.origin["run"], str),
        "rejected_backends is a list": isinstance(bundle.rejected_backends, list),
    }
    for rule, holds in rules.items():
        if not holds:
            raise ValueError(f"check that {rule}")


def read_bundle(folder: Path) -> Bundle:
    path = folder / DESCRIPTION
    if not is_bundle(folder):
        raise InputError(f"{folder}: holds no {DESCRIPTION}.", "Give a folder that `rgbt export` wrote.")
    if path.stat().st_size > MAX_DESCRIPTION_MIB << 20:
        raise InputError(f"{path}: larger than the limit of {MAX_DESCRIPTION_MIB} MiB.", _AGAIN)
    try:
        values = json.loads(path.read_text(encoding="utf-8-sig"))
        version = values["format"]
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path}: format version {version} is newer than this rgbt reads ({FORMAT_VERSION}).",
                "Upgrade rgbt-fusion.",
            )
        bundle = Bundle(folder, *(values[name] for name in Bundle._fields[1:]))
        bundle = bundle._replace(card=ModelCard.from_dict(values["card"]), rig=checked_rig(values["rig"]))
        _check_values(bundle)
        return bundle
    except KeyError as error:
        raise InputError(f"{path}: lacks the key {error}.", _AGAIN) from None
    except (ValueError, TypeError, IndexError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: not a valid bundle description ({error}).", _AGAIN) from None
