"""The state that a stopped training resumes from. The one before it is kept, in case it is damaged."""

import io
import os
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch

from pipelines import progress
from pipelines.errors import RgbtError
from pipelines.files import check_format, replacing
from pipelines.workspace import FORMAT_VERSION

NAMES = ("state.pt", "state-previous.pt")


def save_state(folder: Path, state: dict[str, Any]) -> None:
    # Through memory, so that a full disk raises a plain OSError.
    buffer = io.BytesIO()
    torch.save({"format": FORMAT_VERSION, **state}, buffer)
    newest, previous = (folder / name for name in NAMES)
    with replacing(newest) as partial, partial.open("wb") as stream:
        stream.write(buffer.getbuffer())
        stream.flush()
        os.fsync(stream.fileno())
        if newest.exists():
            newest.replace(previous)


def load_state(folder: Path) -> dict[str, Any] | None:
    found = [folder / name for name in NAMES if (folder / name).exists()]
    for path in found:
        try:
            with zipfile.ZipFile(path) as archive:
                if archive.testzip():
                    raise zipfile.BadZipFile("a checksum is wrong")
            state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        except zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, EOFError:
            progress.warn(f"{path} is damaged and cannot be resumed from.")
            continue
        check_format(path, state.get("format"), FORMAT_VERSION)
        if path != found[0] and progress.FIRST_PROCESS:
            # Or the next save would keep the damaged file in place of this good one.
            found[0].unlink()
        return state
    if found:
        raise RgbtError(
            f"{folder} holds no undamaged training state.",
            f"Restore it, or delete {' and '.join(path.name for path in found)} to start this run again.",
        )
    return None


def discard_state(folder: Path) -> None:
    for name in NAMES:
        (folder / name).unlink(missing_ok=True)
