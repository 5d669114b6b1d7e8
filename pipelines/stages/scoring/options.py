"""The choices that the scoring commands offer."""

from pipelines.data.records import CAMERAS, SUBSETS
from pipelines.errors import InputError
from pipelines.metrics.summary import PROTOCOLS

SPLITS = (*SUBSETS, "all")


def _check_choice(option: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{option} {value}: unknown.", f"Choose one of {', '.join(choices)}.")


def check_options(
    subset: str | None = None, checkpoint: str = "best", protocol: str = "coco", drop: str | None = None
) -> None:
    _check_choice("--split", subset, SPLITS)
    _check_choice("--checkpoint", checkpoint, ("best", "last"))
    _check_choice("--protocol", protocol, PROTOCOLS)
    _check_choice("--drop", drop, CAMERAS)
