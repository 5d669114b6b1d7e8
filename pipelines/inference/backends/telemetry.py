"""Importing Intel's packages without their usage statistics.

`import openvino` sends an event and writes a client id in the user's home, and NNCF reports each call.
Both fall back to a stub of their own when `openvino_telemetry` cannot be imported, so it is hidden.
"""

import sys
from importlib import import_module
from types import ModuleType


def import_silently(name: str) -> ModuleType:
    # It stays hidden, as both packages also import it later, from inside functions.
    for hidden in ("openvino_telemetry", "openvino_telemetry.backend"):
        sys.modules[hidden] = None  # type: ignore[assignment]
    return import_module(name)
