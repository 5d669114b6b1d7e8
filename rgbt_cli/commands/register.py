"""`rgbt register`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rgbt_cli.completion import choice
from rgbt_cli.console import show, show_table
from rgbt_cli.options import Result, Shared

_METHODS = {
    "layout": "untouched: a known aligned layout",
    "none": "untouched: method none",
    "aligned": "untouched: found to be aligned",
}


def command(
    shared: Shared,
    method: Annotated[str | None, choice("auto, orb (the paper's) or none.", "auto", "orb", "none")] = None,
    points: Annotated[Path | None, Option(help="The file that the point-picking page saved.")] = None,
    out: Annotated[Path | None, Option(help="Write aligned frames to this new folder.")] = None,
    every: Annotated[int, Option(min=1, metavar="N", help="With --out, write every Nth pair.")] = 1,
) -> Result:
    """Find how the two cameras line up, and align pairs and boxes."""
    from pipelines.stages.register import register

    flags = {"register.method": method, "register.points_file": points and points.resolve()}
    return register(shared.load(flags), out, every)


def display(result: Result) -> None:
    show_table(
        "Registration" + (" (up to date)" if result["reused"] else ""),
        ["Rig", "Pairs", "Method", "Aligned size", "Patches that agree", "Residual"],
        [_row(name, rig) for name, rig in result["rigs"].items()],
    )
    boxes = result["boxes"]
    if boxes["kept"] or boxes["dropped"]:
        show(
            f"Boxes: {boxes['kept']} kept ({boxes['clipped']} clipped, of which {boxes['ignored']} are now"
            f" ignore regions), {boxes['dropped']} dropped outside the shared view"
        )
    show(f"Pictures: {result['folder']}")
    if "out" in result:
        show(f"Wrote {result['written']} aligned pairs to {result['out']}")


def _row(name: str, rig: Result) -> list[object]:
    lens = " with lens distortion" if rig["rig"].get("rgb_lens") or rig["rig"].get("thermal_lens") else ""
    return [
        name,
        rig["pairs"],
        _METHODS.get(rig["method"], rig["method"] + lens),
        "{}x{}".format(*rig["aligned_wh"]),
        None if rig["agreement"] is None else f"{rig['agreement']:.0%}",
        None if rig["residual_px"] is None else f"{rig['residual_px']:.1f} px",
    ]
