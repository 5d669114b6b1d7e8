"""Writing a bundle's files."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from pipelines import errors, portable
from pipelines.files import write_json
from pipelines.portable.bundle import DESCRIPTION, GRAPH, TRAINED_ON, Bundle

RUNNER = "detect.py"
PACKAGE = "rgbt_board"
FILES = (DESCRIPTION, GRAPH, TRAINED_ON, RUNNER, PACKAGE)
_RUNNER_TEXT = f'''#!/usr/bin/env python3
"""Raw pairs to boxes on a Jetson: python3 {RUNNER} --rgb RGB --thermal THERMAL --out DIR"""

import sys
from pathlib import Path

from {PACKAGE}.portable.runner import BoardPredictor, main  # noqa: F401

if __name__ == "__main__":
    sys.exit(main(Path(__file__).resolve().parent))
'''


def write_bundle(folder: Path, bundle: Bundle, graph: bytes, trained_on: Iterable[str]) -> None:
    (folder / GRAPH).write_bytes(graph)
    write_json(folder / TRAINED_ON, sorted(trained_on), indent=False)
    write_json(folder / DESCRIPTION, bundle.to_dict())
    if bundle.target:
        _write_runner(folder)


def _write_runner(folder: Path) -> None:
    """The runner is this package's own portable modules, byte for byte."""
    shipped = folder / PACKAGE / "portable"
    shipped.mkdir(parents=True)
    (folder / PACKAGE / "__init__.py").touch()
    shutil.copyfile(errors.__file__, folder / PACKAGE / "errors.py")
    for module in Path(portable.__file__).parent.glob("*.py"):
        shutil.copyfile(module, shipped / module.name)
    (folder / RUNNER).write_text(_RUNNER_TEXT, encoding="utf-8")
