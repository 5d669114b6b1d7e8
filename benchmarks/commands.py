"""Every command, and its Python function, on a generated scene and on one ten times as large.

python -m benchmarks.commands [--pairs 100]
"""

import argparse
import shutil
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import pipelines
from benchmarks.command import measure_command
from pipelines import progress
from pipelines.data.scene import write_scene

SPEC = "data: {root: scene}\npreset: demo\ntrain: {epochs: 1}\n"


def stages(folder: Path) -> list[tuple[str, str, dict[str, Any]]]:
    """Each command, its function, and the options that both take."""
    bundle = folder / "made" / "bundle"
    return [
        *((name, name, {}) for name in ("check", "register", "split", "train")),
        ("eval", "evaluate", {}),
        ("visualize", "visualize", {}),
        ("export", "export", {"out": bundle}),
        ("predict", "predict", {"model": bundle, "out": folder / "made" / "found"}),
        ("status", "status", {}),
    ]


def measure(folder: Path, pairs: int) -> dict[str, str]:
    write_scene(folder / "scene", pairs)
    spec_file = folder / "experiment.yaml"
    spec_file.write_text(SPEC + "workspace: made/workspace\n")
    cells = {}
    for command, _, options in stages(folder):
        flags = [f"--{name}={value}" for name, value in options.items()]
        taken = measure_command(command, f"--spec={spec_file}", *flags)
        cells[command] = f"{taken.seconds:.1f} s"
    shutil.rmtree(folder / "made")
    for command, function, options in stages(folder):
        work, start = getattr(pipelines, function), time.perf_counter()
        work(pipelines.load_spec(spec_file), **options)
        cells[command] += f" | {time.perf_counter() - start:.1f} s"
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=100)
    sizes = [parser.parse_args().pairs * factor for factor in (1, 10)]
    progress.console.quiet = True
    import_module("pipelines.training.fit")
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (measure(Path(scratch, str(pairs)), pairs) for pairs in sizes)
    print("| Stage |", *(f"Command, {pairs:,} pairs | Python |" for pairs in sizes))
    print("|---" * 5 + "|")
    for command in small:
        print(f"| `{command}` | {small[command]} | {large[command]} |")


if __name__ == "__main__":
    main()
