"""The bench stage: how fast a model is, on this machine or on a Jetson."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pipelines.errors import InputError
from pipelines.files import fingerprint
from pipelines.inference import hardware
from pipelines.inference.folders import locate_models
from pipelines.inference.jetson.transcript import CHIPS
from pipelines.portable.bundle import is_bundle, read_bundle
from pipelines.runs import Run, find_run
from pipelines.spec import Spec
from pipelines.stages.measuring.board import BoardBench
from pipelines.stages.measuring.here import bench_here
from pipelines.stages.measuring.options import check_device, local_device, refuse
from pipelines.stages.measuring.store import kept


def bench(
    spec: Spec,
    run: str | Path | Run | None = None,
    model: str | Path | Sequence[str | Path] | None = None,
    device: str = "auto",
    baseline: bool = False,
    train: bool = False,
    backend: str | None = None,
    compile: bool = False,
    host: str | None = None,
    result: str | Path | None = None,
    memory: bool = True,
    reuse: bool = False,
) -> dict[str, Any]:
    """Time a run, bundles (`model`), or both side by side. `reuse` returns a stored result, if any."""
    check_device(device, host, result)
    paths = locate_models(spec.workspace, model or ())
    bundles = list(filter(is_bundle, paths))
    for path in bundles:
        read_bundle(path)
    named = [each for each in (run, *paths) if each and each not in bundles]
    if len(named) > 1:
        raise InputError("bench takes one run.", "Bench each in turn, or export them and give the bundles.")
    if device in CHIPS:
        refuse(f"--device {device}", baseline=baseline, train=train, compile=compile, backend=backend)
    if train:
        refuse("--train", model=bundles, compile=compile, backend=backend)
        return _bench_training(spec, _find(spec, named[0]) if named else None, device, baseline, reuse)
    chosen = _find(spec, named[0] if named else None) if named or not bundles else None
    if device in CHIPS:
        models = [*([chosen.folder] if chosen else []), *bundles]
        if len(models) > 1:
            raise InputError("A board is given one model at a time.", "Give one --run or --model.")
        board = BoardBench(spec, device, host, Path(result) if result else None)
        return board.measure(models, reuse=reuse)[0]
    return bench_here(spec, chosen, bundles, device, baseline, backend, compile, memory, reuse)


def _find(spec: Spec, run: str | Path | Run | None) -> Run:
    return run if isinstance(run, Run) else find_run(spec.workspace, run)


def _bench_training(spec: Spec, run: Run | None, device: str, baseline: bool, reuse: bool) -> dict[str, Any]:
    """Of the spec's model and data; of a run's where one is named or the spec has no data."""
    from pipelines.stages.measuring.training import bench_training

    if run or not spec.data.names_frames:
        spec = (run or find_run(spec.workspace)).spec.changed({"workspace": spec.workspace})
    device = local_device(spec.train.device if device == "auto" else device)
    spec = spec.changed({"train.device": device})
    machine = hardware.describe(device)

    def measure() -> dict[str, Any]:
        found = {"device": device, "model": f"{spec.model.backbone}, {spec.model.fusion}", "training": True}
        return {**found, "hardware": machine, "rows": bench_training(spec, baseline)}

    settings = {**spec.plain(include={"data", "model", "train"}), "baseline": baseline}
    folder = spec.workspace / "bench" / f"train-{device.replace(':', '')}-{fingerprint(settings)[:6]}"
    return kept(folder, settings, {"hardware": fingerprint(machine)}, measure, reuse)
