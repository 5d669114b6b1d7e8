"""The folder named by `--out`, which may also hold the user's own files."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pipelines.errors import InputError
from pipelines.workspace import MANIFEST, Artifact, locked

_ELSEWHERE = "Choose another --out, or move that away."


class OutputFolder(Artifact):
    """Never reused: a command replaces what the same command wrote there before, and nothing else."""

    @contextmanager
    def writing(self, command: str, names: Sequence[str]) -> Iterator[Path]:
        """Yield an empty folder whose files are swapped in if the block ends well.

        `names` are the top-level files and folders that may be written; they are checked before any work.
        """
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{self.folder}: is a file, and --out takes a folder.", _ELSEWHERE)
        scratch = self.folder / f".partial-{command}"
        self._refuse_foreign(command, names, scratch)
        with locked(self.folder):
            if scratch.exists():
                # The folder itself stays: it is what marks a half-published result as ours.
                for left in scratch.iterdir():
                    shutil.rmtree(left) if left.is_dir() else left.unlink()
            killed_before = scratch.exists()
            scratch.mkdir(exist_ok=True)
            try:
                yield scratch
                written = [
                    path.relative_to(scratch).as_posix() for path in scratch.rglob("*") if path.is_file()
                ]
                if self.manifest():
                    self._refuse_foreign(command, written, scratch)
            except BaseException:
                if not killed_before:
                    shutil.rmtree(scratch, ignore_errors=True)
                raise
            self._publish(scratch, {"command": command}, {}, {})
            shutil.rmtree(scratch)

    def _refuse_foreign(self, command: str, names: Sequence[str], scratch: Path) -> None:
        try:
            manifest = self.manifest()
            ours = manifest is None or manifest["settings"] == {"command": command}
        except InputError, KeyError:
            manifest, ours = None, False
        if not ours:
            raise InputError(f"{self.folder / MANIFEST}: was not written by `rgbt {command}`.", _ELSEWHERE)
        if manifest is None and scratch.exists():
            return
        known = {
            part for name in (manifest or {}).get("files", ()) for part in (name, name.partition("/")[0])
        }
        for path in (self.folder / name for name in names if name not in known):
            if path.is_file() or (path.is_dir() and any(each.is_file() for each in path.rglob("*"))):
                raise InputError(f"{path}: exists, and `rgbt {command}` did not write it.", _ELSEWHERE)
