"""Table 3: the speed of each trained model on each device."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.errors import RgbtError
from pipelines.inference import hardware
from pipelines.inference.backends import PYTORCH
from pipelines.inference.contenders import Entry, load_contender
from pipelines.inference.jetson.transcript import CHIPS
from pipelines.inference.latency import time_passes
from pipelines.inference.timing import summary
from pipelines.runs import Run
from pipelines.spec import Spec
from pipelines.stages.measuring.board import BoardBench
from pipelines.stages.measuring.here import run_sample
from pipelines.stages.measuring.options import local_device
from pipelines.stages.paper import published
from pipelines.stages.paper.grid import Cell, Grid

Measured = tuple[str, dict[Cell, dict[str, Any]]]


def _here(spec: Spec, runs: Mapping[Cell, Path], device: str) -> Measured:
    """One backbone's models are loaded together and take turns, so that their differences are fair."""
    device, rows = local_device(device), {}
    sample = run_sample(Run(next(iter(runs.values()))), spec.bench.pairs)
    machine = hardware.describe(device)
    for backbone in dict.fromkeys(cell.backbone for cell in runs):
        cells = [cell for cell in runs if cell.backbone == backbone]
        loaded = [load_contender(Entry(runs[cell], PYTORCH), device) for cell in cells]
        for cell, model, passes in zip(cells, loaded, time_passes(loaded, sample, spec.bench), strict=True):
            rows[cell] = {"backend": PYTORCH, "network_only": False, **summary(passes), "hardware": machine}
            rows[cell]["network_ms"] = float(np.median(model.before_nms(passes)))
        del loaded
    return device, rows


def _on_board(board: BoardBench, runs: Mapping[Cell, Path], folder: Path) -> Measured:
    results = board.measure(list(runs.values()), folder, reuse=True)
    rows = [{**result["rows"][0], "hardware": result["hardware"]} for result in results]
    return board.device, {
        cell: {**row, "network_ms": row["median_ms"]} for cell, row in zip(runs, rows, strict=True)
    }


def _overhead(gated: Mapping[str, Any] | None, plain: Mapping[str, Any] | None) -> float | None:
    """Within one machine and power mode. NMS is left out, as it depends on what each model learnt."""
    if not gated or not plain or gated["hardware"] != plain["hardware"]:
        return None
    return float(gated["network_ms"] / plain["network_ms"] - 1)


def speed_rows(
    grid: Grid,
    outcomes: Mapping[Cell, Mapping[str, Any]],
    devices: Sequence[str],
    boards: Mapping[str, BoardBench],
) -> list[dict[str, Any]]:
    """Rows for each of `devices`, and for any other board that these runs were all measured on before."""
    runs = {cell: Path(outcome["folder"]) for cell, outcome in outcomes.items() if not outcome["diverged"]}
    if not runs:
        raise RgbtError("Every training diverged, so there is nothing to time.", "Lower train.lr.")
    # Boards come first: one that is out of reach ends the command with its kit.
    measured = [
        _on_board(board, runs, grid.folder)
        for name, board in boards.items()
        if name in devices or all(map(board.has_result, runs.values()))
    ]
    measured[:0] = [_here(grid.spec, runs, device) for device in devices if device not in CHIPS]
    rows = []
    for device, found in measured:
        for cell in outcomes:
            paper_fps, paper_device = published.fps(device, *cell[:3])
            plain = found.get(cell._replace(gate=False)) if cell.gate else None
            rows.append(
                {
                    "device": device,
                    **cell._asdict(),
                    **found.get(cell, dict.fromkeys(("median_ms", "p95_ms", "fps"))),
                    "diverged": cell not in found,
                    "gate_overhead": _overhead(found.get(cell), plain),
                    "paper_fps": paper_fps,
                    "paper_device": paper_device,
                }
            )
    return rows
