"""Time and memory of registering and of writing aligned frames, as a recording grows.

    python -m benchmarks.registration_speed DATA

DATA's pairs are repeated to make each length.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pipelines import load_spec
from pipelines.data.records import Dataset, Pair
from pipelines.registration.export import write_aligned
from pipelines.registration.fitting import Task, register_rig
from pipelines.stages.register import load_aligned


def _lengthened(pairs: list[Pair], count: int) -> list[Pair]:
    return [replace(pairs[index * len(pairs) // count], id=f"{index:06d}") for index in range(count)]


@contextmanager
def _measured(work: str, count: int) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"| {work} | {count} | {wall:.1f} | {cpu:.1f} | {peak:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        spec = load_spec(None, {"data.root": data, "workspace": scratch})
        dataset, rigs = load_aligned(spec)
        pairs = [pair for pair in dataset.pairs if pair.rig == dataset.pairs[0].rig]
        print("| Work | Pairs | Seconds | CPU seconds | Peak MiB so far |\n|---|---|---|---|---|")
        for count in (50, 500):
            with _measured("Write aligned frames", count):
                longer = Dataset(_lengthened(pairs, count), dataset.classes)
                write_aligned(longer, rigs, Path(scratch, f"aligned-{count}"))
        for count in (24, 1000, 100_000):
            task = Task(_lengthened(pairs, count))
            with _measured("Decode, fit and check", count):
                register_rig(task, spec.register)


if __name__ == "__main__":
    main()
