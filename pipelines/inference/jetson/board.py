"""Reaching a board: this machine, the user's own `ssh`, or a kit that they carry over."""

import os
import shlex
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pipelines.errors import RgbtError
from pipelines.files import file_digest
from pipelines.inference.jetson.transcript import CHIPS, Transcript

SCRIPT = Path(__file__).with_name("measure.sh")
# A dead link is noticed within a minute, though a build may print nothing for much longer.
_SSH = ("ssh", "-T", "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=15", "-o", "ServerAliveCountMax=4")
_UNPACK_AND_MEASURE = (
    'kit=$(mktemp -d) && trap \'rm -rf "$kit"\' EXIT && trap "exit 1" HUP INT PIPE TERM'
    ' && cd "$kit" && tar -xmf - && sh measure.sh "$@"'
)


def measure_command(device: str, precision: str) -> list[str]:
    return ["sh", SCRIPT.name, CHIPS[device], precision]


def write_kit(folder: Path, networks: Iterable[Path]) -> list[str]:
    """Returns the names that the networks were given."""
    shutil.copyfile(SCRIPT, folder / SCRIPT.name)
    return [shutil.copyfile(each, folder / f"{file_digest(each)}.onnx").name for each in networks]


@dataclass(frozen=True)
class Board:
    """A `host` of None is this machine."""

    device: str
    host: str | None = None

    def identify(self) -> Transcript:
        with SCRIPT.open("rb") as script:
            return self._run(["sh", "-s"], script)

    def measure(self, network: Path, precision: str) -> Transcript:
        """The kit lives in a temporary folder on the board, and only while this lasts."""
        with tempfile.TemporaryFile() as archive:
            with tarfile.open(fileobj=archive, mode="w", dereference=True) as kit:
                kit.add(SCRIPT, SCRIPT.name)
                kit.add(network, "network.onnx")
            archive.seek(0)
            return self._run(["sh", "-c", _UNPACK_AND_MEASURE, "sh", CHIPS[self.device], precision], archive)

    def _run(self, command: list[str], given: IO[bytes]) -> Transcript:
        place = self.host or "This machine"
        if self.host:
            if not shutil.which("ssh"):
                raise RgbtError("There is no ssh on the PATH.", "Install OpenSSH's client.")
            command = [*_SSH, "--", self.host, shlex.join(command)]
        done = subprocess.run(command, stdin=given, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode:
            said = "".join(f"\n  {line}" for line in done.stderr.strip().splitlines()[-3:])
            if self.host and done.returncode == 255:
                raise RgbtError(
                    f"{place}: the connection {'dropped' if '@rgbt' in done.stdout else 'failed'}.{said}",
                    f"Check that `ssh {self.host}` works, then run the same command again.",
                )
            raise RgbtError(
                f"{place}: the measurement ended with status {done.returncode}.{said}",
                "Check the free space in the board's temporary folder.",
            )
        transcript = Transcript(done.stdout, place)
        transcript.check_whole()
        return transcript


def find_board(device: str, host: str | None, prefer_host: bool = False) -> Board | None:
    """The verified board, or None if this machine is not one and no host is named."""
    if not prefer_host and os.name == "posix" and (here := Board(device).identify()).board == device:
        here.check_board(device)
        return Board(device)
    if host is None:
        return None
    board = Board(device, host)
    board.identify().check_board(device)
    return board
