"""The results of `eval` and `compare` as tables, for the terminal, the report and files alike."""

from typing import Any

from pipelines.reporting.tables import Table, percent

METRICS = {"ap": "AP", "ap50": "AP50", "ap75": "AP75", "miss_rate": "Miss rate %"}
_GROUPS = {"by_class": "class", "by_size": "size", "by_condition": "condition", "by_sequence": "sequence"}


def score_table(result: dict[str, Any], sequences: int | None = None) -> Table:
    """AP overall and by each grouping, in points. `sequences` keeps only that many of the worst."""
    groups = {
        kind: [(name, row) for name, row in result[key].items() if row["boxes"]]
        for key, kind in _GROUPS.items()
    }
    notes = [*_threshold_note(result["threshold"]), *caveats(result)]
    if sequences is not None and len(groups["sequence"]) > sequences:
        notes.insert(0, f"Shown: the {sequences} worst of {len(groups['sequence'])} sequences.")
        groups["sequence"] = sorted(groups["sequence"], key=lambda item: item[1]["ap"])[:sequences]
    rows = [
        [kind, name, row["boxes"], *(percent(row[key]) for key in ("ap", "ap50", "ap75"))]
        for kind, members in {"all": [("", result)], **groups}.items()
        for name, row in members
    ]
    return Table(_title(result), ["Group", "Name", "Boxes", "AP", "AP50", "AP75"], rows, notes)


def miss_rate_table(result: dict[str, Any]) -> Table:
    rates = [None if rate is None else f"{rate:.2f}" for rate in result["miss_rate"].values()]
    return Table("Log-average miss rate in percent (KAIST, reasonable)", list(result["miss_rate"]), [rates])


def comparison_table(result: dict[str, Any]) -> Table:
    rows = []
    for row in result["differences"]:
        scale, bounds = 1 if row["metric"] == "miss_rate" else 100, row["interval"]
        span = bounds and f"[{scale * bounds[0]:+.1f}, {scale * bounds[1]:+.1f}]"
        figures = [f"{scale * row[key]:.1f}" for key in ("baseline_score", "score")]
        change = f"{scale * row['difference']:+.1f}"
        rows.append([row["run"], METRICS[row["metric"]], *figures, change, span, row["verdict"]])
    headings = [
        "Run",
        "Metric",
        "Baseline",
        "Score",
        "Difference",
        f"{result['level']:.0%} interval",
        "Verdict",
    ]
    notes = [
        f"Paired bootstrap: {result['resamples']} resamples of {result['units']} {result['unit']}. "
        "The interval covers the choice of footage, not the training seed.",
        *caveats(result),
    ]
    title = f"Against {result['baseline']}, on {scored_on(result)}"
    return Table(title, headings, rows, notes)


def scored_on(result: dict[str, Any]) -> str:
    return f"{result['images']} {'unseen' if result['split'] == 'all' else result['split']} pairs"


def caveats(result: dict[str, Any]) -> list[str]:
    """What a reader must know to trust the figures."""
    if "split" not in result:
        return []
    notes = [f"Optimistic: {result['optimistic_because']}."] if result["optimistic"] else []
    if result["split"] != "train":
        count = result["near_duplicates"]
        known = f"{count} of {result['images']} pairs"
        notes.append(f"Near-duplicates of training pairs: {'not known' if count is None else known}.")
    if result["excluded"]:
        notes.append(f"Left out: {result['excluded']} pairs that the model trained on.")
    if result["unscored_classes"]:
        notes.append(
            f"Not scored, as the model or the data lacks them: {', '.join(result['unscored_classes'])}."
        )
    return notes


def _title(result: dict[str, Any]) -> str:
    if "split" not in result:
        return f"{result['name']} on {result['images']} images"
    changes = [
        *(["last epoch"] if result["checkpoint"] == "last" else []),
        *([f"without {result['drop']}"] if result["drop"] else []),
        *([f"cameras {result['shift']} px apart"] if result["shift"] else []),
    ]
    return ", ".join([f"{result['name']} on {scored_on(result)}", *changes])


def _threshold_note(threshold: dict[str, Any] | None) -> list[str]:
    if threshold is None:
        return []
    figures = ", ".join(
        f"{name} {percent(threshold[name.lower()]) or '-'}" for name in ("precision", "recall", "F1")
    )
    where = "val" if threshold["chosen_on"] == "val" else "these same images, so optimistic"
    return [f"At score {threshold['score']:.3f} (best F1 on {where}): {figures}."]
