"""Running one `rgbt` command in a process of its own, for its time and peak memory."""

import json
import os
import subprocess
import sys
import time
from typing import Any, NamedTuple


class Measured(NamedTuple):
    result: dict[str, Any]
    seconds: float
    cpu_seconds: float
    peak_mib: float


def measure_command(*arguments: str) -> Measured:
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "rgbt_cli", *arguments, "--json"], stdout=subprocess.PIPE
    ) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"rgbt {arguments[0]} failed")
    return Measured(json.loads(output), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
