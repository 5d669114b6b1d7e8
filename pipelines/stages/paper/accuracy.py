"""Tables 1 and 2: from each seed's scores to means, intervals and paired differences."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from pipelines.stages.paper import published
from pipelines.stages.paper.grid import Cell

PROTOCOLS = ("best_val", "best", "last")
"""AP50 of the best epoch on val (the paper's protocol), and of that epoch and the last on held-out pairs."""

Outcomes = Mapping[Cell, Mapping[str, Any]]


def mean_interval(values: Sequence[float]) -> dict[str, Any] | None:
    """The mean and the half-width of its 95% Student interval, which one value does not have."""
    if not values:
        return None
    count = len(values)
    margin = stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(count) if count > 1 else None
    return {"mean": float(np.mean(values)), "margin": margin and float(margin), "seeds": count}


def _difference(outcomes: Outcomes, cells: Sequence[Cell], **reference: Any) -> dict[str, Any]:
    """Paired by seed, over the seeds that both sides finished."""
    pairs = [(outcomes[cell], outcomes[cell._replace(**reference)]) for cell in cells]
    differences: dict[str, Any] = {
        key: mean_interval([a[key] - b[key] for a, b in pairs if None not in (a.get(key), b.get(key))])
        for key in PROTOCOLS
    }
    ours, theirs = (published.ap50(*cell[:3]) for cell in (cells[0], cells[0]._replace(**reference)))
    return {**differences, "paper": round(ours - theirs, 3) if ours and theirs else None}


def _by_row(outcomes: Outcomes) -> dict[tuple[str, str, bool], list[Cell]]:
    rows: dict[tuple[str, str, bool], list[Cell]] = {}
    for cell in outcomes:
        rows.setdefault(cell[:3], []).append(cell)
    return rows


def accuracy_rows(table: str, outcomes: Outcomes) -> list[dict[str, Any]]:
    rows = []
    for (backbone, fusion, gate), cells in _by_row(outcomes).items():
        done = [outcomes[cell] for cell in cells if not outcomes[cell]["diverged"]]
        row: dict[str, Any] = {"backbone": backbone, "fusion": fusion, "gate": gate}
        row |= {
            key: mean_interval([each[key] for each in done if each[key] is not None]) for key in PROTOCOLS
        }
        row |= {
            "ap50": row["best"] and row["best"]["mean"],
            "paper": published.ap50(backbone, fusion, gate),
            "diverged": [cell.seed for cell in cells if outcomes[cell]["diverged"]],
            "runs": [each["run"] for each in done],
        }
        if table == "table2":
            row["gate_difference"] = _difference(outcomes, cells, gate=False) if gate else None
        for camera in ("rgb", "thermal") if table == "table1" else ():
            row[f"over_{camera}"] = _difference(outcomes, cells, fusion=camera) if fusion != camera else None
        rows.append(row)
    return rows


def mean_curves(outcomes: Outcomes) -> dict[str, dict[str, list[float]]]:
    """Figure 2: by backbone and operator, the best epoch's precision at each recall, averaged over seeds."""
    curves: dict[str, dict[str, list[float]]] = {}
    for (backbone, fusion, _), cells in _by_row(outcomes).items():
        if found := [outcomes[cell]["pr_curve"] for cell in cells if outcomes[cell].get("pr_curve")]:
            curves.setdefault(backbone, {})[fusion] = np.mean(found, axis=0).tolist()
    return curves
