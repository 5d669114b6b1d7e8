"""The reproduce stage: one of the paper's tables, trained and measured here."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pipelines import progress
from pipelines.data.records import SUBSETS
from pipelines.errors import InputError
from pipelines.files import write_json
from pipelines.inference.jetson.transcript import CHIPS
from pipelines.reporting.paper import OPERATOR_NAMES, accuracy_table, speed_table
from pipelines.reporting.plots import pr_curves
from pipelines.reporting.tables import write_table
from pipelines.spec import Spec
from pipelines.stages.measuring.board import BoardBench
from pipelines.stages.measuring.options import check_device
from pipelines.stages.paper import workers
from pipelines.stages.paper.accuracy import Outcomes, accuracy_rows, mean_curves
from pipelines.stages.paper.cells import known_outcome
from pipelines.stages.paper.grid import MINI_BACKBONES, Cell, Grid, file_name, make_grid
from pipelines.stages.paper.published import GRIDS
from pipelines.stages.paper.speed import speed_rows
from pipelines.stages.run_plan import RunPlan, plan_run
from pipelines.training.plan import input_size, schedule_for
from pipelines.workspace import locked

MAX_SEEDS = 100


def reproduce(
    spec: Spec,
    table: str,
    seeds: int = 3,
    preset: str | None = None,
    backbones: Sequence[str] | None = None,
    jobs: int | None = None,
    devices: Sequence[str] | None = None,
    host: str | None = None,
    result: str | Path | None = None,
) -> dict[str, Any]:
    """Train the cells of `table` that no earlier command did, and write it as Markdown, CSV and LaTeX.

    `devices` train the cells and are timed in table3, which also takes boards.
    """
    if table not in GRIDS:
        raise InputError(f"There is no table '{table}'.", f"Choose from {', '.join(GRIDS)}.")
    if not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds {seeds}: out of range.", f"Give 1 to {MAX_SEEDS}.")
    timing = table == "table3"
    devices = list(dict.fromkeys(devices or [spec.train.device, *(spec.bench.hosts if timing else ())]))
    boards = _boards(spec, devices, timing, host, Path(result) if result else None)
    grid = make_grid(spec, preset, backbones)
    cells = grid.cells(table, 1 if timing else seeds)
    plan = plan_run(grid.spec_of(cells[0]))
    if not (plan.split.val or plan.split.test):
        raise InputError("The split holds no val or test pairs to score.", "Raise split.val or split.test.")
    outcomes = _outcomes(grid, plan, cells, [each for each in devices if each not in CHIPS], jobs)
    setting = _setting(grid, plan, outcomes)
    if timing:
        rows = speed_rows(grid, outcomes, devices, boards)
        made = speed_table(rows, setting)
    else:
        rows = accuracy_rows(table, outcomes)
        made = accuracy_table(table, rows, setting)
    folder = grid.folder / table
    found = {"rows": rows, "setting": setting, "table": made._asdict()}
    with locked(folder):
        files = write_table(made, folder / table)
        if table == "table1":
            files += _figure2(outcomes, folder)
        seed_rows = [{**cell._asdict(), **outcome} for cell, outcome in outcomes.items()]
        write_json(folder / f"{table}.json", {**found, "cells": seed_rows})
    names = [str(path) for path in (*files, folder / f"{table}.json")]
    return {**found, "files": names, "runs_folder": str(grid.spec.workspace / "runs")}


def _boards(
    spec: Spec, devices: Sequence[str], timing: bool, host: str | None, result: Path | None
) -> dict[str, BoardBench]:
    """Those that were asked for are verified now, before hours of training."""
    for device in devices:
        check_device(device)
    asked = [device for device in devices if device in CHIPS]
    if asked and not timing:
        raise InputError(f"--device {asked[0]}: a board only measures table3.", "Choose cpu, cuda or cuda:N.")
    if (host or result) and len(asked) != 1:
        raise InputError("--host and --result are for one board.", "Name it, as in table3 --device xavier.")
    boards = {name: BoardBench(spec, name, *((host, result) if name in asked else ())) for name in CHIPS}
    for name in asked:
        boards[name].reachable()
    return boards


def _outcomes(
    grid: Grid, plan: RunPlan, cells: Sequence[Cell], devices: Sequence[str], jobs: int | None
) -> dict[Cell, Mapping[str, Any]]:
    devices = devices or [grid.spec.train.device]
    specs = {cell: grid.spec_of(cell).changed({"train.device": devices[0]}) for cell in cells}
    known = {cell: found for cell, spec in specs.items() if (found := known_outcome(plan, spec))}
    if known:
        progress.say(f"{len(known)} of {len(cells)} trainings are already done.")
    if waiting := {cell: spec for cell, spec in specs.items() if cell not in known}:
        needed = workers.cell_bytes(grid.spec, grid.backbones, input_size(plan.spec.model, plan.pairs))
        slots = workers.choose_slots(devices, jobs, needed)
        if slots[0] == "cpu" and grid.spec.preset in ("paper", "default"):
            progress.warn(f"The {grid.spec.preset} preset is meant for a GPU; --preset small suits a CPU.")
        known |= workers.train_cells(waiting, slots, grid.folder / "logs")
    return {cell: known[cell] for cell in cells}


def _setting(grid: Grid, plan: RunPlan, outcomes: Outcomes) -> dict[str, Any]:
    model = grid.spec.model

    def start(backbone: str) -> str:
        if model.init_from:
            return Path(model.init_from).name
        return "ImageNet weights" if model.pretrained and backbone not in MINI_BACKBONES else "random weights"

    subset = "test" if plan.split.test else "val"
    return {
        "data": grid.data_name,
        "classes": plan.dataset.classes,
        "pairs": {name: len(getattr(plan.split, name)) for name in SUBSETS},
        "scored_on": subset,
        "near_duplicates": plan.split.near_duplicates.get(subset),
        "preset": grid.spec.preset,
        "epochs": schedule_for(grid.spec.train, len(plan.split.train)).epochs,
        "input_wh": input_size(model, plan.pairs),
        "weights": {backbone: start(backbone) for backbone in grid.backbones},
        "seeds": len({cell.seed for cell in outcomes}),
    }


def _figure2(outcomes: Outcomes, folder: Path) -> list[Path]:
    return [
        pr_curves(
            {OPERATOR_NAMES[fusion]: curve for fusion, curve in curves.items()},
            folder / f"figure2-{file_name(backbone)}.{kind}",
            f"TOOD with {backbone}",
        )
        for backbone, curves in mean_curves(outcomes).items()
        for kind in ("png", "pdf")
    ]
