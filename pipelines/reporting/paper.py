"""The layout and wording of the paper's three tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from pipelines.reporting.tables import Table, percent

Row = Mapping[str, Any]
OPERATOR_NAMES = {"rgb": "RGB", "thermal": "Thermal", "add": "ADD", "mul": "MUL", "mfb": "MFB", "bgf": "BGF"}


def _estimate(value: Row | None, signed: bool = False) -> str | None:
    if value is None:
        return None
    mean = percent(value["mean"], signed)
    return mean if value["margin"] is None else f"{mean} ± {percent(value['margin'])}"


def _score(row: Row, protocol: str) -> str | None:
    if not row["runs"]:
        return "diverged"
    lost, text = len(row["diverged"]), _estimate(row[protocol])
    return f"{text} ({lost} of {lost + len(row['runs'])} diverged)" if lost and text else text


def _difference(row: Row, key: str, protocol: str) -> str | None:
    if not row[key]:
        return None
    return percent(row[key]["paper"], True) if protocol == "paper" else _estimate(row[key][protocol], True)


def _model(row: Row) -> list[str]:
    return [row["backbone"], OPERATOR_NAMES[row["fusion"]] + " + gate" * row["gate"]]


def _setting_note(setting: Row) -> str:
    (width, height), epochs = setting["input_wh"], setting["epochs"]
    weights = "; ".join(f"{name} from {start}" for name, start in setting["weights"].items())
    return (
        f"Data: {setting['data']} ({', '.join(setting['classes'])}), with "
        "{train} train, {val} val and {test} test pairs. ".format(**setting["pairs"])
        + f"Preset {setting['preset']}, {epochs} epoch{'s' * (epochs > 1)} at {width}x{height}. "
        + f"Backbones: {weights}."
    )


def _protocol_notes(setting: Row) -> list[str]:
    seeds, subset = setting["seeds"], setting["scored_on"]
    notes = [
        _setting_note(setting),
        f"Mean and 95% interval over {seeds} seeds; differences are paired by seed."
        if seeds > 1
        else "One seed, so there is no interval, and a difference may be only noise.",
        "Best (val) is the paper's protocol: the highest epoch, on the pairs that chose it, so it is "
        f"optimistic. Best ({subset}) is the checkpoint chosen on val; Last ({subset}) is the final one.",
        "Paper: its ResNet-50 and ConvNeXt-tiny on City Scene's cars, one seed; not the same data.",
    ]
    if subset != "test":
        notes.append("There is no test split, so every figure is optimistic.")
    if setting["near_duplicates"]:
        notes.append(f"{setting['near_duplicates']} of the {subset} pairs have a near-duplicate in train.")
    return notes


def accuracy_table(table: str, rows: Sequence[Row], setting: Row) -> Table:
    subset, gated = setting["scored_on"], table == "table2"
    protocols = {"best_val": "Best (val)", "best": f"Best ({subset})", "last": f"Last ({subset})"}
    if subset == "val":
        del protocols["best_val"]
    if gated:
        title = "The sigmoid gate: AP50 in percent (the paper's Table 2)"
        differences = {f"Gate Δ {key}": ("gate_difference", key) for key in ("best", "last")}
        theirs = {"Paper Δ": ("gate_difference", "paper")}
    else:
        title = "Fusion operators: AP50 in percent (the paper's Table 1)"
        differences = {"Δ over RGB": ("over_rgb", "best"), "Δ over thermal": ("over_thermal", "best")}
        theirs = {}
    cells = [
        [
            *_model(row),
            *(_score(row, protocol) for protocol in protocols),
            *(_difference(row, *source) for source in differences.values()),
            percent(row["paper"]),
            *(_difference(row, *source) for source in theirs.values()),
        ]
        for row in rows
    ]
    headings = ["Backbone", "Fusion", *protocols.values(), *differences, "Paper", *theirs]
    notes = _protocol_notes(setting) + [f"Each Δ is of Best ({subset})."] * (not gated)
    return Table(title, headings, cells, notes)


def speed_table(rows: Sequence[Row], setting: Row) -> Table:
    def figure(value: float | None) -> str | None:
        return None if value is None else f"{value:.2f}"

    cells = [
        [
            row["device"] + " (network only)" * row.get("network_only", False),
            *_model(row),
            "diverged" if row["diverged"] else figure(row["median_ms"]),
            figure(row["p95_ms"]),
            figure(row["fps"]),
            percent(row["gate_overhead"], signed=True),
            figure(row["paper_fps"]),
            row["paper_device"],
        ]
        for row in rows
    ]
    headings = ["Device", "Backbone", "Fusion", "Median ms", "p95 ms", "fps", "Gate overhead %"]
    machines = dict.fromkeys(
        f"{row['device']}: {row['hardware']['name']}; {row['backend']}."
        for row in rows
        if not row["diverged"]
    )
    notes = [
        _setting_note(setting),
        *machines,
        "One pair at a time, from arrays to boxes, except where marked as network only.",
        "Paper: its ResNet-50 and ConvNeXt-tiny at 960x800, on the device named beside the figure.",
    ]
    return Table(
        "Inference time (the paper's Table 3)", [*headings, "Paper fps", "Paper's device"], cells, notes
    )
