"""Writing a first spec for a data folder."""

import os
from pathlib import Path
from typing import Any

import yaml

from pipelines.errors import InputError
from pipelines.files import write_bytes
from pipelines.spec import Spec, load_spec
from pipelines.stages.check import reading

_PATHS = ("root", "rgb", "thermal", "annotations", "pair_table", "split_file")


def init(spec: Spec, path: Path) -> dict[str, Any]:
    """Write what `spec` sets to `path`, with comments that fit its data. Never overwrites."""
    if os.path.lexists(path):
        raise InputError(
            f"{path}: already exists.", "Edit it, remove it, or choose another name with --spec."
        )
    with reading(spec) as summary:
        write_bytes(path, _text(spec, summary, path.resolve().parent).encode())
    return summary | {"spec": str(path)}


def _line(key: str, value: Any, comment: str = "", active: bool = True, indent: str = "") -> str:
    written = yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, width=10**9, sort_keys=False
    )
    # The spec's reader takes 1e3 for a number, though PyYAML would not quote it.
    written = f"'{value}'" if key in _PATHS and _is_number(written[1:-2]) else written[1:-2]
    line = f"{indent}{key}: {written}" if active else f"{indent}# {key}: {' '.join(written.split())}"
    return f"{line:<40}  # {comment}" if comment else line


def _is_number(text: str) -> bool:
    return text[:1].isdigit() and text.lower().replace("e", "").replace(".", "").isdigit()


def _near(path: Path, home: Path) -> str:
    """Relative, unless the two share no folder but the top one."""
    shared = Path(os.path.commonpath([path, home]))
    return str(path) if shared == shared.parent else Path(os.path.relpath(path, home)).as_posix()


def _text(spec: Spec, summary: dict[str, Any], home: Path) -> str:
    data = spec.data.plain(exclude_defaults=True)
    data |= {key: _near(getattr(spec.data, key), home) for key in _PATHS if key in data}
    split = spec.split.plain(include={"val", "test", "seed"}) | spec.split.plain(exclude_defaults=True)
    supplied = ", ".join(f"{count} {name}" for name, count in summary["subsets"].items())
    lines = [
        f"# {summary['pairs']} pairs ({summary['layout']}). Paths are relative to this file.",
        _line("workspace", _near(spec.workspace, home)),
        "data:",
        *(_line(key, value, indent="  ") for key, value in data.items()),
        *(_line(*hint, active=False, indent="  ") for hint in _hints(summary) if hint[0] not in data),
        _line("register", {"method": spec.register.method} | spec.register.plain(exclude_defaults=True)),
        _line(
            "split", split, f"the data's own ({supplied}) is kept unless resplit: true" if supplied else ""
        ),
        _line("preset", spec.preset, "default | small (for CPUs) | paper; sets model and train"),
    ]
    plain, preset = spec.plain(), load_spec(None, {"preset": spec.preset}).plain()
    for section in ("model", "train", "bench"):
        if own := {key: value for key, value in plain[section].items() if value != preset[section][key]}:
            lines.append(_line(section, own))
    return "\n".join(lines) + "\n"


def _hints(summary: dict[str, Any]) -> list[tuple[str, Any, str]]:
    classes = list(summary["boxes"])
    hints: list[tuple[str, Any, str]] = []
    if not summary["label_format"]:
        hints.append(("annotations", "labels.json", "no labels were found: a COCO file or a folder"))
    elif not summary["aligned"]:
        hints.append(
            ("label_frame", summary["label_frame"] or "thermal", "where boxes were drawn: rgb | thermal")
        )
    if numbers := [int(name) for name in classes if name.isascii() and name.isdigit()]:
        hints.append(("rename", dict.fromkeys(numbers, "NAME"), "the labels have only numbers; name them"))
    elif classes:
        hints.append(("classes", classes, "keep only some"))
    if summary["labelled"] and summary["unlabelled"]:
        hints.append(
            ("unlabelled", "background", f"if the {len(summary['unlabelled'])} without labels are empty")
        )
    if summary["problems"]:
        hints.append(("skip_problems", True, "go on without what `rgbt check` names"))
    return hints
