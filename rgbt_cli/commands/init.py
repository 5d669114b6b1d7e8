"""`rgbt init`."""

import shlex
from dataclasses import replace

from rgbt_cli.console import show
from rgbt_cli.options import DEFAULT_SPEC, Result, Shared
from rgbt_cli.recipe import Preset

PROBLEMS_SHOWN = 3


def command(shared: Shared, preset: Preset = None) -> Result:
    """Write a short commented spec for the data in --data, or in --rgb and --thermal."""
    from pipelines.stages.init import init

    # Here --spec names the file to write, so nothing is read from it.
    spec = replace(shared, spec=None).load({"preset": preset}, implicit_spec=False)
    return init(spec, shared.spec or DEFAULT_SPEC)


def display(result: Result) -> None:
    from pipelines.progress import counted

    problems = result["problems"]
    # A problem may be all that keeps the labels from counting.
    labelled = "" if problems else f", {result['labelled']} with labels"
    show(f"Wrote {result['spec']}: {counted(result['pairs'], 'pair')}{labelled}.")
    for note in result["notes"]:
        show(f"Note: {note}")
    for problem in problems[:PROBLEMS_SHOWN]:
        show(f"Problem: {problem}")
    spec = "" if result["spec"] == str(DEFAULT_SPEC) else f" --spec {shlex.quote(result['spec'])}"
    if problems:
        more = f"{counted(len(problems), 'problem')} in all. " if problems[PROBLEMS_SHOWN:] else ""
        show(f"{more}Next: correct {result['spec']} or the data; then `rgbt check{spec}`.")
    else:
        show(f"Next: `rgbt check{spec}`; then `rgbt {'run' if result['labelled'] else 'register'}{spec}`.")
