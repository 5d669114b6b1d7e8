"""`rgbt doctor`."""

from rgbt_cli.console import show_table
from rgbt_cli.options import Result, Shared


def command(shared: Shared) -> Result:
    """Show what is installed and usable."""
    from pipelines.stages.doctor import doctor

    return doctor()


def display(result: Result) -> None:
    versions = result["hardware"]["versions"]
    show_table(
        f"rgbt {versions['rgbt']}, Python {versions['python']}, {result['hardware']['name']}",
        ["Part", "Needed for", "Usable", "Found", "Remedy"],
        [
            (
                name,
                part["needed_for"],
                "yes" if part["usable"] else "no",
                part["detail"],
                part["remedy"] or "",
            )
            for name, part in result["parts"].items()
        ],
    )
