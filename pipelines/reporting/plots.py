"""Line charts, as the bytes of a PNG, SVG or PDF file. The same values give the same bytes."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pipelines.files import write_bytes
from pipelines.metrics.coco import RECALLS
from pipelines.progress import printable

COLOURS = ("#2563eb", "#ea580c", "#16a34a", "#9333ea", "#db2777", "#0891b2", "#ca8a04", "#475569")
DASHES = ("-", "--", ":")
MAX_LEGEND = len(COLOURS) * len(DASHES)
_MAX_NAME = 48
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.hashsalt": "rgbt",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#94a3b8",
    "axes.grid": True,
    "grid.color": "#e2e8f0",
    "xtick.color": "#475569",
    "ytick.color": "#475569",
}
Line = tuple[Sequence[float], Sequence[float]]


def pr_curves(curves: Mapping[str, Sequence[float]], path: Path, title: str = "") -> Path:
    """Draw named curves, each eval's 101 precisions, to a .png, .svg or .pdf file."""
    write_bytes(path, pr_chart(curves, title, path.suffix[1:]))
    return path


def pr_chart(curves: Mapping[str, Sequence[float]], title: str = "", kind: str = "svg") -> bytes:
    lines = {name: (RECALLS.tolist(), curve) for name, curve in curves.items()}
    axes = {"xlabel": "Recall", "ylabel": "Precision at IoU 0.5", "xlim": (0, 1), "ylim": (0, 1.02)}
    return line_chart(lines, kind, title=printable(title), **axes)


def line_chart(lines: Mapping[str, Line], kind: str = "svg", **settings: Any) -> bytes:
    """Named (x, y) lines. `settings` go to matplotlib's `Axes.set`."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(7, 3.9))
        axes = figure.add_subplot(**settings)
        for index, (x, y) in enumerate(lines.values()):
            colour, dash = COLOURS[index % len(COLOURS)], DASHES[index // len(COLOURS) % len(DASHES)]
            axes.plot(x, y, color=colour, linestyle=dash, marker="." if len(x) <= 30 else "")
        if all(isinstance(value, int) for x, _ in lines.values() for value in x):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if 0 < len(lines) <= MAX_LEGEND:
            # The space keeps matplotlib from hiding a name that starts with an underscore.
            names = [f" {printable(name)[:_MAX_NAME]}" for name in lines]
            columns = max(1, min(4, 80 // (max(map(len, names)) + 6)))
            place = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.15)}
            axes.legend(axes.lines, names, ncols=columns, frameon=False, **place)
        out = io.BytesIO()
        figure.savefig(out, format=kind, dpi=160, bbox_inches="tight", metadata=_UNDATED.get(kind))
    return out.getvalue()
