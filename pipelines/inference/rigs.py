"""Choosing the one registration that a bundle carries or a prediction uses."""

from collections.abc import Mapping
from pathlib import Path

from pipelines.errors import InputError
from pipelines.files import read_json
from pipelines.portable.bundle import checked_rig
from pipelines.portable.rig import Rig

MAX_MIB = 64
SHOWN = 10


def read_rigs(path: Path) -> dict[str, Rig]:
    """A rigs.json, or the folder that holds one: a run's, or the workspace's `register`."""
    path = path / "rigs.json" if path.is_dir() else path
    stored = read_json(path, MAX_MIB)
    try:
        if rigs := {name: checked_rig(values) for name, values in stored.items()}:
            return rigs
    except AttributeError, KeyError, TypeError, ValueError, IndexError:
        pass
    raise InputError(f"{path}: not a file of rigs.", "Give the rigs.json that `rgbt register` wrote.")


def choose_rig(own: Mapping[str, Rig], name: str | None = None, file: str | Path | None = None) -> Rig:
    """The rig `name` among those in `file`, or else among the model's `own`."""
    rigs = read_rigs(Path(file).expanduser()) if file else own
    first = next(iter(rigs.values()))
    if name is None and all(rig.to_dict() == first.to_dict() for rig in rigs.values()):
        return first
    if name is not None and name in rigs:
        return rigs[name]
    where = file or "This model"
    known = ", ".join(list(rigs)[:SHOWN]) + (", ..." if len(rigs) > SHOWN else "")
    cause = f"{where} has {len(rigs)} registrations." if name is None else f"{where} has no rig '{name}'."
    raise InputError(cause, f"Name one with --rig ({known}), or give a rigs.json with --rigs.")
