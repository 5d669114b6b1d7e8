"""`rgbt split`."""

from rgbt_cli.console import show, show_table
from rgbt_cli.options import Result, Shared


def command(shared: Shared) -> Result:
    """Split the labelled pairs into train, val and test, without leaks."""
    from pipelines.stages.split import split

    return split(shared.load())


def display(result: Result) -> None:
    classes = list(result["boxes"]["train"])
    conditions = sorted({name for counts in result["conditions"].values() for name in counts})
    rows = [["pairs", *(result[subset] for subset in result["boxes"])]]
    rows += [
        [f"{name} pairs", *(each.get(name, 0) for each in result["conditions"].values())]
        for name in conditions
    ]
    rows += [[f"{name} boxes", *(each[name] for each in result["boxes"].values())] for name in classes]
    show_table(f"Split: {result['method']}", ["", *result["boxes"]], rows)
    for note in result["notes"]:
        show(f"Note: {note}")
    show(f"{'Unchanged' if result['reused'] else 'Written'}: {result['file']}")
