"""Writes the key tables of docs/spec.md from the code: `python -m tests.docs.spec_reference`."""

import json
from pathlib import Path

from pipelines.spec import Spec
from pipelines.spec.base import Section

PAGE = Path(__file__).resolve().parents[2] / "docs" / "spec.md"
START = "## `data`\n"
PRESETS = ("default", "small", "paper")


def rows(sections, prefix=""):
    for name, field in type(sections[0]).model_fields.items():
        values = [getattr(section, name) for section in sections]
        if isinstance(values[0], Section):
            yield from rows(values, f"{prefix}{name}.")
            continue
        assert field.description, f"{prefix}{name} has no description"
        shown = [section.plain()[name] for section in sections]
        cells = [
            "" if value in (None, [], {}) else "`" + json.dumps(value).replace('"', "") + "`"
            for value in shown
        ]
        yield f"| `{prefix}{name}` | {' | '.join(cells)} | {field.description} |"


def key_tables():
    specs, parts = [Spec(preset=name) for name in PRESETS], []
    for name in Spec.model_fields:
        if isinstance(getattr(specs[0], name), Section):
            by_preset = name in ("model", "train")
            headings = ["Key", *([f"`{each}`" for each in PRESETS] if by_preset else ["Default"]), "Meaning"]
            table = [f"| {' | '.join(headings)} |", "|---" * len(headings) + "|"]
            table += rows([getattr(spec, name) for spec in specs[: None if by_preset else 1]])
            parts.append(f"## `{name}`\n\n" + "\n".join(table) + "\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(START)[0] + key_tables())
