"""Reading a bundle: an ONNX graph, and JSON for everything around it."""

import json
import zlib
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional

from ..errors import InputError
from .card import ModelCard
from .rig import Rig

FORMAT_VERSION = 1
DESCRIPTION = "bundle.json"
GRAPH = "model.onnx"
TRAINED_ON = "trained-on.json"
MAX_DESCRIPTION_MIB = 16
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
        return bundle._replace(card=ModelCard.from_dict(values["card"]), rig=Rig.from_dict(values["rig"]))
    except KeyError as error:
        raise InputError(f"{path}: lacks the key {error}.", _AGAIN) from None
    except (ValueError, TypeError, IndexError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: not a valid bundle description ({error}).", _AGAIN) from None
