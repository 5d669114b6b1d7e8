"""`bench` on this machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pipelines import progress
from pipelines.errors import InputError, RgbtError
from pipelines.files import file_digest, fingerprint
from pipelines.inference import contenders, hardware
from pipelines.inference.backends import PYTORCH, check_backend, installed_backends
from pipelines.inference.contenders import COMPILED, STOCK, STOCK_AMP, Entry
from pipelines.inference.latency import Sample, measure_latency
from pipelines.isolated import Isolated
from pipelines.portable.bundle import read_bundle
from pipelines.runs import Run, find_run
from pipelines.spec import Spec
from pipelines.stages.measuring.options import local_device, refuse
from pipelines.stages.measuring.store import kept

ALL = "all"


def bench_here(
    spec: Spec,
    run: Run | None,
    bundles: list[Path],
    device: str,
    baseline: bool,
    backend: str | None,
    compile: bool,
    memory: bool,
    reuse: bool,
) -> dict[str, Any]:
    if run is None:
        refuse("a bundle", compile=compile)
    source = run
    for bundle in bundles if baseline else ():
        source = source or _origin(spec, bundle)
        _require_same_weights(bundle, source)
    if source:
        device = local_device(device)
    backend = backend or (ALL if baseline and run and not bundles else None)
    entries = _entries(run, bundles, device, backend)
    if source:
        entries += [
            Entry(source.folder, name) for name in [COMPILED] * compile + [STOCK, STOCK_AMP] * baseline
        ]

    def measure() -> dict[str, Any]:
        sample = _sample(spec, source, entries[0].folder)
        loaded = _load(entries, device, optional=backend == ALL)
        gated = run and run.spec.model.gate and Entry(run.folder, PYTORCH) in loaded
        gateless = contenders.gateless_twin(run, device) if run and gated else None
        rows = measure_latency(list(loaded.values()), sample, spec.bench, gateless)
        used = (
            str(getattr(next(iter(loaded.values())).backend, "device", "cpu")) if device == "auto" else device
        )
        timed = list(loaded)
        del loaded, gateless
        for row, entry in progress.track(list(zip(rows, timed, strict=True)) * memory, "Measuring memory"):
            with Isolated(contenders.memory_alone, {**entry._asdict(), "device": device}) as child:
                row |= child.result()
        found = {"device": used, "model": entries[0].folder.name, "pairs": len(sample.pairs)}
        return {**found, "hardware": hardware.describe(used), "rows": rows}

    options = {"entries": [(entry.folder.name, entry.backend) for entry in entries]}
    variant = "" if entries == [Entry(entries[0].folder, PYTORCH)] else f"-{fingerprint(options)[:6]}"
    home = run.folder / "bench" if run else spec.workspace / "bench" / bundles[0].name
    settings = {**options, **spec.bench.plain(include={"seconds", "rounds", "pairs"}), "memory": memory}
    inputs = {bundle.name: read_bundle(bundle).graph_checksum for bundle in bundles}
    inputs["hardware"] = fingerprint(hardware.describe(device))
    if source:
        inputs["weights"] = file_digest(source.weights())
    return kept(home / f"{device.replace(':', '')}{variant}", settings, inputs, measure, reuse)


def run_sample(run: Run, count: int) -> Sample:
    return Sample(run.pairs("test") or run.pairs("val") or run.pairs("train"), run.rigs, count)


def _origin(spec: Spec, bundle: Path) -> Run:
    try:
        return find_run(spec.workspace, str(read_bundle(bundle).origin.get("run")))
    except InputError as error:
        raise InputError(
            f"{bundle}: its run is needed. {error.cause}",
            "Pass --workspace or --run. Without --baseline, --data gives pairs to time it on instead.",
        ) from None


def _require_same_weights(bundle: Path, run: Run) -> None:
    if read_bundle(bundle).origin.get("weights") != file_digest(run.weights()):
        raise InputError(
            f"{bundle}: does not hold the best weights of the run {run.name}.",
            "The baseline needs the same weights: name the bundle's own run, or export this one.",
        )


def _entries(run: Run | None, bundles: list[Path], device: str, backend: str | None) -> list[Entry]:
    check_backend(None if backend == ALL else backend, device)
    for_bundles: Sequence[str | None] = installed_backends(device) if backend == ALL else [backend]
    for_run = [PYTORCH, *for_bundles] if backend == ALL else [backend or PYTORCH]
    entries = [Entry(run.folder, name) for name in for_run] if run else []
    return entries + [Entry(bundle, name) for bundle in bundles for name in for_bundles or [None]]


def _sample(spec: Spec, run: Run | None, bundle: Path) -> Sample:
    """A run's own pairs. The spec's data serves a bundle, or a run that was copied away from its frames."""
    if not spec.data.names_frames or (run and Path(run.dataset.pairs[0].rgb.path).exists()):
        return run_sample(run or _origin(spec, bundle), spec.bench.pairs)
    from pipelines.stages.check import load_dataset

    pairs, rig = load_dataset(spec).pairs, next(iter(run.rigs.values())) if run else read_bundle(bundle).rig
    return Sample(pairs, {pair.rig: rig for pair in pairs}, spec.bench.pairs)


def _load(entries: list[Entry], device: str, optional: bool) -> dict[Entry, contenders.Contender]:
    """With `optional`, an ONNX back end that cannot run here is left out, as long as another of ours can."""
    loaded = {}
    for index, entry in enumerate(progress.track(entries, "Loading")):
        try:
            loaded[entry] = contenders.load_contender(entry, device)
        except RgbtError as error:
            others = [each for each in (*loaded, *entries[index + 1 :]) if each.folder == entry.folder]
            if not (optional and others and entry.backend in installed_backends(device)):
                raise
            progress.warn(f"Leaving out {entry.backend}: {error.cause}")
    return loaded
