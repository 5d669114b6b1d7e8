"""Artifacts: folders that are reused only while their settings and inputs match their manifest."""

import filecmp
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock, Timeout

from pipelines import progress
from pipelines.errors import InputError
from pipelines.files import check_format, read_json, to_json, write_json

FORMAT_VERSION = 2
MANIFEST = "manifest.json"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold `folder` against other processes. Re-entrant; the system frees it when its holder dies.

    A read-only folder is not held: its results can still be read, and a write fails by itself.
    """
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        yield
        return
    lock = FileLock(folder.resolve() / ".lock", is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        progress.say(f"Waiting for another rgbt command that is using {folder}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def differences(old: Any, new: Any, prefix: str = "") -> list[str]:
    """The dotted keys at which two nested settings differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        keys = sorted(old.keys() | new.keys())
        return [found for key in keys for found in differences(old.get(key), new.get(key), f"{prefix}{key}.")]
    return [] if old == new else [prefix.rstrip(".")]


def _files_under(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@dataclass(frozen=True)
class Artifact:
    """A stage's output folder. `settings` are plain values; `inputs` maps a name to a fingerprint."""

    folder: Path
    label: str = ""
    """What progress notes call it, where the folder's name would not tell."""

    def manifest(self) -> dict[str, Any] | None:
        path = self.folder / MANIFEST
        if not path.is_file():
            return None
        manifest: dict[str, Any] = read_json(path)
        check_format(path, manifest.get("format") if isinstance(manifest, dict) else None, FORMAT_VERSION)
        return manifest

    def stale(self, settings: dict[str, Any], inputs: dict[str, str]) -> str | None:
        """Why the artifact must be made again, or None if it is fresh."""
        manifest = self.manifest()
        if manifest is None:
            return "not made yet"
        changed = differences(manifest["settings"], orjson.loads(to_json(settings)))
        if changed := changed + differences(manifest["inputs"], inputs):
            return f"{', '.join(changed)} changed"
        for name, size in manifest["files"].items():
            if not (self.folder / name).is_file() or (self.folder / name).stat().st_size != size:
                return f"{name} is missing or was altered"
        return None

    def ensure(
        self, settings: dict[str, Any], inputs: dict[str, str], build: Callable[[Path], dict[str, Any]]
    ) -> dict[str, Any]:
        """Return the stored result, first calling `build(empty_folder)` if the artifact is stale.

        The result gains `reused`. To read the files afterwards, hold `locked(folder)` around both.
        """
        with locked(self.folder):
            reason = self.stale(settings, inputs)
            if reason:
                progress.say(f"{self.label or self.folder.name}: running ({reason})")
                scratch = self.folder / ".partial"
                shutil.rmtree(scratch, ignore_errors=True)
                scratch.mkdir()
                try:
                    result = build(scratch)
                    # It outlives a kill, after which our own files are in place with no manifest.
                    publishing = self.folder / ".publishing"
                    if not publishing.exists():
                        self._spare_users_files(scratch)
                    publishing.touch()
                    self._publish(scratch, settings, inputs, result)
                    publishing.unlink()
                finally:
                    shutil.rmtree(scratch, ignore_errors=True)
            return {**read_json(self.folder / MANIFEST)["result"], "reused": reason is None}

    def _spare_users_files(self, scratch: Path) -> None:
        ours = (self.manifest() or {}).get("files", {})
        for name in _files_under(scratch):
            path = self.folder / name
            if name not in ours and path.exists() and not filecmp.cmp(path, scratch / name, shallow=False):
                raise InputError(
                    f"{path}: exists, and rgbt has no record of writing it.",
                    "Move it away, or choose another --workspace.",
                )

    def _publish(
        self, scratch: Path, settings: dict[str, Any], inputs: dict[str, str], result: dict[str, Any]
    ) -> None:
        """Swap in the new files, manifest last, removing only what the old manifest lists."""
        for name in (self.manifest() or {}).get("files", {}):
            if (self.folder / name).resolve().is_relative_to(self.folder.resolve()):
                (self.folder / name).unlink(missing_ok=True)
        (self.folder / MANIFEST).unlink(missing_ok=True)
        names = _files_under(scratch)
        for name in names:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(self.folder / name)
        self.complete(settings, inputs, result, names)

    def complete(
        self, settings: dict[str, Any], inputs: dict[str, str], result: dict[str, Any], names: Sequence[str]
    ) -> None:
        """Write the manifest for files that are in place."""
        files = {name: (self.folder / name).stat().st_size for name in names}
        manifest = {"settings": settings, "inputs": inputs, "result": result, "files": files}
        write_json(self.folder / MANIFEST, {"format": FORMAT_VERSION, **manifest})
