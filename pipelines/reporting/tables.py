"""One table as Markdown, CSV and LaTeX. Every cell stays the text that it is."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pipelines.files import write_bytes
from pipelines.progress import printable

_NUMBER = r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?"
_FIGURE = re.compile(rf"{_NUMBER}%?( ± {_NUMBER}| [\[(]{_NUMBER}(,| to) {_NUMBER}[\])])?")
_MARKDOWN = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", **{c: f"\\{c}" for c in "\\`*_[]|~$#"}})
_LATEX = str.maketrans(
    {
        **{c: f"\\{c}" for c in "&%$#_{}"},
        # After a row's \\, a bare [ or * would be read as its argument.
        **{c: f"{{{c}}}" for c in "[]*`"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "Δ": r"$\Delta$",
        "×": r"$\times$",
        "−": "$-$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
    }
)


class Table(NamedTuple):
    """A cell of None has no value. Notes go under the table, except in CSV, which holds only the grid."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    notes: Sequence[str] = ()


def percent(share: float | None, signed: bool = False) -> str | None:
    """A figure in 0..1 as points with one decimal."""
    return None if share is None else f"{100 * share:{'+' if signed else ''}.1f}"


def to_markdown(table: Table) -> str:
    def line(cells: Sequence[object]) -> str:
        return f"| {' | '.join(_text(cell).translate(_MARKDOWN) for cell in cells)} |"

    rule = f"|{'|'.join('---:' if numeric else '---' for numeric in _numeric_columns(table))}|"
    grid = "\n".join([line(table.headings), rule, *map(line, table.rows)])
    title, *notes = (_text(text).translate(_MARKDOWN) for text in (table.title, *table.notes))
    return "\n\n".join([f"### {title}", grid, *notes]) + "\n"


def to_csv(table: Table) -> str:
    out = io.StringIO()
    csv.writer(out).writerows([_inert(cell) for cell in row] for row in (table.headings, *table.rows))
    return out.getvalue()


def to_latex(table: Table) -> str:
    """A `table` float that needs no package."""

    def line(cells: Sequence[object]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    columns = "".join("r" if numeric else "l" for numeric in _numeric_columns(table))
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_latex(table.title)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\hline", line(table.headings), r"\hline", *map(line, table.rows), r"\hline"),
        r"\end{tabular}",
        *(rf"\par{{\footnotesize {_latex(note)}}}" for note in table.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def write_table(table: Table, stem: Path) -> list[Path]:
    """Write `stem` with .md, .csv and .tex added, and return the three paths."""
    paths = []
    for suffix, render in ((".md", to_markdown), (".csv", to_csv), (".tex", to_latex)):
        paths.append(stem.with_name(stem.name + suffix))
        write_bytes(paths[-1], render(table).encode())
    return paths


def _text(cell: object) -> str:
    return "-" if cell is None else printable(cell).replace("\n", " ")


def _latex(cell: object) -> str:
    return re.sub("-(?=-)", "-{}", _text(cell).translate(_LATEX))


def _inert(cell: object) -> str:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    text = "" if cell is None else _text(cell)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) and not _FIGURE.fullmatch(text) else text


def _numeric_columns(table: Table) -> list[bool]:
    return [
        all(row[column] is None or _FIGURE.fullmatch(str(row[column])) for row in table.rows)
        for column in range(len(table.headings))
    ]
