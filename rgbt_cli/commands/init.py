"""`rgbt init`."""

from dataclasses import replace

from rgbt_cli.console import show
from rgbt_cli.options import DEFAULT_SPEC, Result, Shared


def command(shared: Shared) -> Result:
    """Write a short commented spec for the data in --data, or in --rgb and --thermal."""
    from pipelines.stages.init import init

    # Here --spec names the file to write, so nothing is read from it.
    return init(replace(shared, spec=None).load(implicit_spec=False), shared.spec or DEFAULT_SPEC)


def display(result: Result) -> None:
    show(f"Wrote {result['spec']}: {result['pairs']} pairs, {result['labelled']} of them labelled.")
    for note in result["notes"]:
        show(f"Note: {note}")
    problems = f" names the {len(result['problems'])} problems found" if result["problems"] else ""
    show(f"Next: `rgbt check`{problems}; then `rgbt {'run' if result['labelled'] else 'register'}`.")
