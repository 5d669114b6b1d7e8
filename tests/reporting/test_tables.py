import csv
import io

import pytest

from pipelines.reporting.tables import Table, to_csv, to_latex, to_markdown

AWKWARD = "<b>=1+1_&"


def one_cell(text):
    return Table("Title", ["Name", "AP"], [[text, "1.0"]])


def test_a_class_name_stays_text():
    assert list(csv.reader(io.StringIO(to_csv(one_cell(AWKWARD)))))[1] == [AWKWARD, "1.0"]
    assert r"\textless{}b\textgreater{}=1+1\_\& & 1.0 \\" in to_latex(one_cell(AWKWARD))
    assert r"| &lt;b&gt;=1+1\_&amp; | 1.0 |" in to_markdown(one_cell(AWKWARD))


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-A1", "@SUM(A1)", " =1"])
def test_a_formula_is_disarmed(text):
    assert to_csv(one_cell(text)).splitlines()[1] == f"'{text},1.0"


@pytest.mark.parametrize("text", ["-1.5", "+0.3", "-1e-3", "+1.2 ± 0.4"])
def test_a_signed_figure_is_left_alone(text):
    assert to_csv(one_cell(text)).splitlines()[1] == f"{text},1.0"


def test_a_cell_cannot_break_its_row():
    assert r"| a\|b c | 1.0 |" in to_markdown(one_cell("a|b\nc"))
    assert r"{[}x{]}\textbackslash{}input\{y\}\% & 1.0" in to_latex(one_cell(r"[x]\input{y}%"))
