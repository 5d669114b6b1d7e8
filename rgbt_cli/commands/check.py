"""`rgbt check`."""

from rgbt_cli.console import show, show_table
from rgbt_cli.options import Result, Shared

NAMED = 20


def command(shared: Shared) -> Result:
    """Read the data, name every problem, count the boxes and draw a sample."""
    from pipelines.stages.check import check

    return check(shared.load())


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def display(result: Result) -> None:
    from pipelines.progress import counted

    aligned = ", known to be aligned" if result["aligned"] else ""
    show(f"{counted(result['pairs'], 'pair')}: {result['layout']}{aligned}")
    for camera, name in (("rgb", "RGB"), ("thermal", f"Thermal ({result['thermal_depth']})")):
        sizes = list(result["frame_sizes"][camera])
        show(f"{name}: {', '.join(sizes[:4])}{f' and {len(sizes) - 4} more sizes' if sizes[4:] else ''}")
    if result["label_format"]:
        frame = f", drawn on {result['label_frame']}" if result["label_frame"] else ""
        pairs = f"{counted(result['labelled'], 'pair')}, {result['background']} empty"
        show(f"Labels: {result['label_format']}{frame}; {pairs}")
    else:
        show("Labels: none found")
    for title, key in (
        ("Conditions", "conditions"),
        ("Supplied split", "subsets"),
        ("Ignore regions", "ignored"),
    ):
        if result[key]:
            show(f"{title}: {_counts(result[key])}")
    if result["sequences"]:
        show(f"Sequences: {result['sequences']}")
    if result["boxes"]:
        columns = [("boxes", result["boxes"]), *result["boxes_by_size"].items()]
        columns += result["boxes_by_condition"].items()
        rows = [[name, *(counts[name] for _, counts in columns)] for name in result["boxes"]]
        show_table(
            "Boxes (small is under 32x32, large from 96x96)", ["class", *(c[0] for c in columns)], rows
        )
    if result["labelled"] and (unlabelled := result["unlabelled"]):
        more = " ... (--json lists all)" if unlabelled[NAMED:] else ""
        show(f"Unlabelled, and so left out ({len(unlabelled)}): {', '.join(unlabelled[:NAMED])}{more}")
        show("If they show no object, set data.unlabelled=background.")
    for note in result["notes"]:
        show(f"Note: {note}")
    for problem in result["problems"]:
        show(f"Skipped: {problem}")
    show(f"{'' if result['problems'] else 'No problems. '}Contact sheet: {result['contact_sheet']}")
