"""What a graph must pass before it becomes a bundle."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pipelines import progress
from pipelines.data.images import read_pairs, verify_unchanged
from pipelines.data.records import Pair
from pipelines.data.sampling import evenly
from pipelines.errors import RgbtError
from pipelines.inference.backends import Backend, installed_backends, open_backend
from pipelines.inference.backends.pytorch import TorchBackend
from pipelines.inference.model import Model, detect_pairs
from pipelines.metrics.coco import coco_scores
from pipelines.models.detector import Detector
from pipelines.models.export import Exportable
from pipelines.models.export.eager import RoundedToHalf, run_eager
from pipelines.portable.card import Prepared
from pipelines.portable.parity import FLOAT_LIMIT, ROUNDED_LIMIT, deviation, probe_fault, record_probe
from pipelines.runs import Run

PARITY_PAIRS = 4
VAL_PAIRS = 1000


class Verdict(NamedTuple):
    """`figures` by back end, the back ends that failed, and the outputs that the rest must give later."""

    figures: dict[str, dict[str, Any]]
    rejected: list[str]
    probe: dict[str, Any]


def spread(pairs: Sequence[Pair], count: int) -> list[Pair]:
    """At most `count` pairs, evenly through the recording, known to be those that the run saw."""
    chosen = evenly(pairs, count)
    verify_unchanged(chosen)
    return chosen


def network_inputs(run: Run, pairs: Sequence[Pair]) -> list[Prepared]:
    frames = zip(pairs, read_pairs(pairs), strict=True)
    return [run.card.prepare(run.rigs[pair.rig], *raw) for pair, raw in frames]


def _judge(
    run: Run,
    graph: bytes,
    precision: str,
    measure: Callable[[Backend], tuple[dict[str, Any], str]],
    remedy: str,
) -> Verdict:
    """Try each installed back end. `measure` gives its figures, and why it fails or else nothing."""
    figures, faults, probe = {}, {}, None
    for name in installed_backends("cpu"):
        try:
            backend = open_backend(name, graph, "cpu", precision)
        except RgbtError as error:
            faults[name] = error.cause
            continue
        figures[name], fault = measure(backend)
        if not fault:
            probe = probe or record_probe(backend, run.card.input_wh)
            fault = probe_fault(backend, run.card.input_wh, probe, precision == "fp32")
        if fault:
            faults[name] = f"With {name}, {fault}."
    # Only OpenVINO computes in bf16: a bundle that it cannot run would be an fp32 one under another name.
    if probe is None or (precision == "bf16" and "openvino" in faults):
        cause = " ".join(faults.values()) or "No back end is installed to check it with."
        raise RgbtError(f"The {precision} export was refused. {cause}", remedy, {"checks": figures})
    for fault in faults.values():
        progress.warn(f"{fault} This bundle will not run on that back end.")
    return Verdict(figures, list(faults), probe)


def check_parity(run: Run, detector: Detector, graph: bytes, target: str | None) -> Verdict:
    """Compare every output of a float graph with PyTorch's, on real pairs."""
    pairs = network_inputs(run, spread(run.pairs("train"), PARITY_PAIRS))
    rgb, thermal = np.stack([pair.rgb for pair in pairs]), np.stack([pair.thermal for pair in pairs])
    expected = run_eager(detector, rgb, thermal)

    def measure(backend: Backend) -> tuple[dict[str, Any], str]:
        found = deviation(expected, backend(rgb, thermal))
        return {"pairs": len(pairs), **found._asdict()}, "" if found.within(FLOAT_LIMIT) else str(found)

    verdict = _judge(run, graph, "fp32", measure, "Nothing was written. Upgrade onnxruntime and try again.")
    if target:
        rewritten = Exportable(detector, target).detector
        with RoundedToHalf():
            halved = run_eager(rewritten, rgb, thermal)
        found = deviation(expected, halved, exact=False)
        if not found.within(ROUNDED_LIMIT):
            raise RgbtError(
                f"This model is not safe in fp16: {found}.",
                "Train it again, at a lower rate if it was unstable.",
            )
        verdict.figures["fp16"] = {"pairs": len(pairs), **found._asdict()}
    return verdict


def check_accuracy(run: Run, detector: Detector, graph: bytes, precision: str, max_ap_loss: float) -> Verdict:
    """Score a graph of lower precision on val. `max_ap_loss` is in points of COCO AP."""
    pairs = spread(run.pairs("val"), VAL_PAIRS)
    truths = [pair.labels for pair in pairs]
    model = Model(run.card, TorchBackend(detector, "cpu"), run.rigs, run.name, run.folder)

    def scores(backend: Backend) -> dict[str, Any]:
        found = detect_pairs(replace(model, backend=backend), pairs, run.rigs)
        label = f"Scoring val with {backend.name}"
        return coco_scores(truths, list(progress.track(found, label, len(pairs))), run.card.classes)

    def measure(before: dict[str, Any], backend: Backend) -> tuple[dict[str, Any], str]:
        after = scores(backend)
        lost = {f"{key}_lost": before[key] - after[key] for key in ("ap", "ap50")}
        points = 100 * lost["ap_lost"]
        fault = f"{points:.2f} AP points are lost on val, past the bound of {max_ap_loss:g}"
        figures = {"pairs": len(pairs), "ap": after["ap"], "ap50": after["ap50"], **lost}
        return figures, fault if points > max_ap_loss else ""

    remedy = "Export in fp32, or accept the loss with a larger --max-ap-loss."
    return _judge(run, graph, precision, partial(measure, scores(model.backend)), remedy)
