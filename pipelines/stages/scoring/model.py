"""The model that `eval` scores, described without loading it, so that a stored result stays quick."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.errors import InputError
from pipelines.files import file_digest, fingerprint
from pipelines.inference.backends import check_backend
from pipelines.inference.folders import check_checkpoint, locate_models, read_trained_on
from pipelines.portable.bundle import is_bundle, read_bundle
from pipelines.portable.card import ModelCard
from pipelines.runs import Run, completed_runs, find_run

if TYPE_CHECKING:
    from pipelines.inference.model import Model

Location = str | Path


@dataclass(frozen=True)
class Member:
    """A run or a bundle. `run` is the one it came from, where that is at hand."""

    folder: Path
    card: ModelCard
    trained_on: frozenset[str]
    fingerprint: str
    run: Run | None


@dataclass
class ScoredModel:
    """Several members are a late fusion. Results are stored under `home`, which is never in a bundle."""

    members: list[Member]
    home: Path
    checkpoint: str = "best"
    backend: str | None = None
    device: str = "auto"

    @property
    def name(self) -> str:
        return "+".join(member.folder.name for member in self.members)

    @property
    def runs(self) -> list[Run]:
        return [member.run for member in self.members if member.run]

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(name for member in self.members for name in member.card.classes))

    @cached_property
    def trained_on(self) -> frozenset[str]:
        return frozenset().union(*(member.trained_on for member in self.members))

    @cached_property
    def loaded(self) -> Model:
        from pipelines.inference.model import load_model

        folders = [member.folder for member in self.members]
        path = folders if len(folders) > 1 else folders[0]
        return load_model(path, self.backend, self.device, self.checkpoint, throughput=True)

    def unload(self) -> None:
        """Free the weights, so that many models can be scored in turn."""
        vars(self).pop("loaded", None)


def find_model(
    workspace: Path,
    run: Run | Location | None = None,
    model: Location | Sequence[Location] | None = None,
    checkpoint: str = "best",
    backend: str | None = None,
    device: str = "auto",
) -> ScoredModel:
    check_backend(backend, device)
    if run and model:
        raise InputError("--run and --model both name a model.", "Give one of them.")
    if model:
        members = [_member(workspace, folder, checkpoint) for folder in locate_models(workspace, model)]
    else:
        members = [_run_member(run if isinstance(run, Run) else find_run(workspace, run), checkpoint)]
    first = members[0]
    if len(members) == 1 and not is_bundle(first.folder):
        home = first.folder / "eval"
    else:
        home = workspace / "eval" / f"{first.folder.name}-{fingerprint([m.fingerprint for m in members])[:8]}"
    return ScoredModel(members, home, checkpoint, backend, device)


def _run_member(run: Run, checkpoint: str) -> Member:
    if not run.weights(checkpoint).is_file():
        raise InputError(f"{run.weights(checkpoint)}: missing.", "Restore the file, or train again.")
    identity = fingerprint([file_digest(run.weights(checkpoint)), run.card.to_dict()])
    return Member(run.folder, run.card, run.trained_on, identity, run)


def _member(workspace: Path, folder: Path, checkpoint: str) -> Member:
    if not is_bundle(folder):
        return _run_member(Run(folder), checkpoint)
    check_checkpoint(folder, checkpoint)
    bundle, trained_on = read_bundle(folder), read_trained_on(folder)
    # Another workspace's run can have the same name.
    named = (run for run in completed_runs(workspace) if run.name == bundle.origin.get("run"))
    origin = next((run for run in named if run.trained_on == trained_on), None)
    return Member(folder, bundle.card, trained_on, fingerprint(bundle.to_dict()), origin)
