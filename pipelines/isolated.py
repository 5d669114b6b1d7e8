"""Calling a function in a fresh interpreter, for its own threads, GPU or peak memory.

Unlike `multiprocessing`, this never runs the caller's script again, and the child dies with its parent.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from types import TracebackType
from typing import Any

from pipelines.errors import InputError, RgbtError
from pipelines.files import read_json, write_json


class Isolated:
    """`with Isolated(function, arguments) as child: child.result()`. Both sides must be plain JSON."""

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: Mapping[str, Any],
        environment: Mapping[str, str] | None = None,
        log: Path | None = None,
    ) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="rgbt-")
        self._folder = Path(self._scratch.name)
        self._log = log or self._folder / "log.txt"
        call = {"module": function.__module__, "name": function.__name__, "arguments": arguments}
        write_json(self._folder / "call.json", call)
        # The child searches where this process does, and not its working folder first.
        start = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import _serve; _serve(sys.argv[1])"
        with self._log.open("wb") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-c", start, self._folder, *sys.path],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env={**os.environ, **(environment or {})},
            )

    def finished(self) -> bool:
        return self._process.poll() is not None

    def result(self) -> Any:
        status = self._process.wait()
        if not (self._folder / "answer.json").is_file():
            tail = "\n".join(self._log.read_text("utf-8", "replace").splitlines()[-5:])
            raise RgbtError(
                f"A worker process ended with status {status}.\n{tail}".strip(),
                "A negative status is a signal; -9 usually means that memory ran out.",
            )
        answer = read_json(self._folder / "answer.json")
        if "error" in answer:
            raise (InputError if answer["bad_input"] else RgbtError)(*answer["error"])
        return answer["result"]

    def __enter__(self) -> Isolated:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._process.kill()
        self._process.communicate()
        self._scratch.cleanup()


def _exit_with_parent(folder: str) -> None:
    os.read(0, 1)  # Nothing is ever written: this returns when the parent's end closes.
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _serve(folder: str) -> None:
    call = read_json(Path(folder, "call.json"))
    threading.Thread(target=_exit_with_parent, args=[folder], daemon=True).start()
    try:
        answer = {"result": getattr(import_module(call["module"]), call["name"])(**call["arguments"])}
    except RgbtError as error:
        answer = {"error": [error.cause, error.remedy, error.details], "bad_input": error.exit_status == 2}
    write_json(Path(folder, "answer.json"), answer)
