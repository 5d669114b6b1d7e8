"""Where measurements are kept."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pipelines.files import read_json, to_json, write_bytes
from pipelines.workspace import MANIFEST, Artifact, locked

RESULT, TRANSCRIPT = "bench.json", "result.txt"


def kept(
    folder: Path,
    settings: dict[str, Any],
    inputs: dict[str, str],
    measure: Callable[[], dict[str, Any]],
    reuse: bool,
) -> dict[str, Any]:
    """Measure, unless `reuse` finds a result. An earlier one goes only once the new one is in hand.

    A `transcript` in the result is stored beside it instead.
    """
    artifact = Artifact(folder)
    with locked(folder):
        fresh = reuse and not artifact.stale(settings, inputs)
        if not fresh:
            result = measure()
            files = {TRANSCRIPT: result.pop("transcript").encode()} if "transcript" in result else {}
            files[RESULT] = to_json(result, indent=True)
            (folder / MANIFEST).unlink(missing_ok=True)
            for name, content in files.items():
                write_bytes(folder / name, content)
            artifact.complete(settings, inputs, {}, list(files))
        return {**read_json(folder / RESULT), "folder": str(folder), "reused": fresh}
