"""A model's folder, whether a run's or a bundle's, without loading the model."""

from collections.abc import Sequence
from pathlib import Path

from pipelines.errors import InputError
from pipelines.files import read_json
from pipelines.portable.bundle import TRAINED_ON, is_bundle
from pipelines.runs import find_run


def locate_model(workspace: Path, name: str | Path) -> Path:
    """The folder of a bundle, or of a completed run that is given by name or by folder."""
    path = Path(name).expanduser()
    if is_bundle(path):
        return path.resolve()
    try:
        return find_run(workspace, path).folder
    except InputError as error:
        raise InputError(f"{error.cause} Nor is {path} a bundle.", error.remedy) from None


def locate_models(workspace: Path, names: str | Path | Sequence[str | Path]) -> list[Path]:
    return [locate_model(workspace, name) for name in ([names] if isinstance(names, str | Path) else names)]


def check_checkpoint(folder: Path, checkpoint: str) -> None:
    if checkpoint != "best" and is_bundle(folder):
        raise InputError(f"{folder}: a bundle holds one checkpoint.", "Omit --checkpoint, or use its run.")


def read_trained_on(folder: Path) -> frozenset[str]:
    """The digests of the frames that this model, or any that it started from, trained on."""
    digests = read_json(folder / TRAINED_ON)
    if not isinstance(digests, list) or not all(isinstance(digest, str) for digest in digests):
        raise InputError(f"{folder / TRAINED_ON}: not a list of digests.", "Restore it, or export again.")
    return frozenset(digests)
