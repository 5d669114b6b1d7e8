"""The devices that can be measured, and which flags apply to each."""

from pathlib import Path

from pipelines.errors import InputError
from pipelines.inference.backends import check_backend
from pipelines.inference.jetson.transcript import CHIPS


def check_device(device: str, host: str | None = None, result: str | Path | None = None) -> None:
    if device in CHIPS:
        return
    try:
        check_backend(None, device)
    except InputError as error:
        raise InputError(error.cause, f"Choose auto, cpu, cuda, cuda:N, {', '.join(CHIPS)}.") from None
    refuse(f"--device {device}", host=host, result=result)


def local_device(device: str) -> str:
    """What `auto` means for PyTorch here."""
    from pipelines.models.devices import pick_device

    return str(pick_device(device))


def refuse(mode: str, **flags: object) -> None:
    for name, value in flags.items():
        if value:
            raise InputError(f"--{name} does not apply to {mode}.", "Leave one of them out.")
