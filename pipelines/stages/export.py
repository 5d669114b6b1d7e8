"""The export stage: a run to a bundle, or a bundle to one with another registration."""

from pathlib import Path
from typing import Any

from pipelines import __version__, progress
from pipelines.errors import InputError
from pipelines.files import file_digest, write_json
from pipelines.inference.backends import check_backend
from pipelines.inference.bundling import FILES, write_bundle
from pipelines.inference.folders import read_trained_on
from pipelines.inference.outputs import OutputFolder
from pipelines.inference.rigs import choose_rig
from pipelines.portable.bundle import DESCRIPTION, GRAPH, Bundle, checksum, read_bundle
from pipelines.portable.rig import Rig
from pipelines.runs import Run, find_run
from pipelines.spec import Spec

PRECISIONS = ("fp32", "bf16", "int8")
MAX_AP_LOSS = 1.0


def export(
    spec: Spec,
    out: str | Path,
    run: str | Path | Run | None = None,
    precision: str = "fp32",
    target: str | None = None,
    checkpoint: str = "best",
    rig: str | None = None,
    rigs: str | Path | None = None,
    max_ap_loss: float = MAX_AP_LOSS,
    model: str | Path | None = None,
) -> dict[str, Any]:
    """Write a run's bundle to `out`. Given a bundle as `model`, change only its rig, to one from `rigs`."""
    folder = Path(out).expanduser().resolve()
    if model is not None:
        if run or target or precision != "fp32" or checkpoint != "best" or not rigs:
            raise InputError(
                "--model takes a bundle whose rig is to be replaced: it needs --rigs, and keeps the network.",
                "To export a run, use --run.",
            )
        return _summary(_replace_rig(Path(model).expanduser().resolve(), folder, choose_rig({}, rig, rigs)))
    found = run if isinstance(run, Run) else find_run(spec.workspace, run)
    chosen = choose_rig(found.rigs, rig, rigs)
    _check_options(found, precision, target, checkpoint)
    with OutputFolder(folder).writing("export", FILES) as scratch:
        graph, verdict = _checked_graph(found, precision, target, checkpoint, max_ap_loss)
        origin = {
            "run": found.name,
            "checkpoint": checkpoint,
            "weights": file_digest(found.weights(checkpoint)),
            "model": found.spec.model.plain(include={"backbone", "fusion", "gate"}),
            "rgbt": __version__,
            "checks": verdict.figures,
        }
        checks = verdict.rejected, verdict.probe, checksum(graph)
        bundle = Bundle(folder, found.card, chosen, precision, target, origin, *checks)
        write_bundle(scratch, bundle, graph, found.trained_on)
    return _summary(bundle)


def _check_options(run: Run, precision: str, target: str | None, checkpoint: str) -> None:
    if checkpoint not in ("best", "last"):
        raise InputError(f"There is no checkpoint '{checkpoint}'.", "Choose best or last.")
    if precision not in PRECISIONS or (target and precision != "fp32"):
        raise InputError(
            f"There is no {precision} export{' for a board' if target else ''}.",
            f"For a CPU choose {', '.join(PRECISIONS)}. With --target leave --precision out: "
            "the board builds its engine in fp16.",
        )
    if precision == "fp32":
        return
    if not any((~pair.labels.ignore).any() for pair in run.pairs("val")):
        raise InputError(
            f"Run {run.name} has no val boxes, so the AP that {precision} loses cannot be measured.",
            "Export in fp32, or train with a val split.",
        )
    if precision == "int8":
        from pipelines.inference.quantise import require_quantiser

        return require_quantiser()
    check_backend("openvino", "cpu")
    from pipelines.inference.backends.openvino import has_bf16

    if not has_bf16():
        raise InputError("This processor has no bf16, so it cannot check such a bundle.", "Use fp32 or int8.")


def _checked_graph(
    run: Run, precision: str, target: str | None, checkpoint: str, max_ap_loss: float
) -> tuple[bytes, Any]:
    from pipelines.inference import export_checks as checks
    from pipelines.models.checkpoint import load_detector
    from pipelines.models.export import onnx_graph

    progress.say(f"Exporting {run.name}")
    detector = load_detector(run, checkpoint)
    graph = onnx_graph(detector, run.card.input_wh, target)
    verdict = checks.check_parity(run, detector, graph, target)
    if precision == "fp32":
        return graph, verdict
    if precision == "int8":
        from pipelines.inference.quantise import CALIBRATION_PAIRS, quantise

        graph = quantise(
            graph, checks.network_inputs(run, checks.spread(run.pairs("train"), CALIBRATION_PAIRS))
        )
    return graph, checks.check_accuracy(run, detector, graph, precision, max_ap_loss)


def _replace_rig(source: Path, folder: Path, rig: Rig) -> Bundle:
    old = read_bundle(source)
    graph, bundle = old.graph(), old._replace(folder=folder, rig=rig)
    if folder == source:
        write_json(folder / DESCRIPTION, bundle.to_dict())
    else:
        with OutputFolder(folder).writing("export", FILES) as scratch:
            write_bundle(scratch, bundle, graph, read_trained_on(source))
    return bundle


def _summary(bundle: Bundle) -> dict[str, Any]:
    return {
        "bundle": str(bundle.folder),
        "run": bundle.origin["run"],
        "precision": bundle.precision,
        "target": bundle.target,
        "input_wh": list(bundle.card.input_wh),
        "megabytes": (bundle.folder / GRAPH).stat().st_size / 1e6,
        "checks": bundle.origin["checks"],
        "rejected_backends": bundle.rejected_backends,
    }
