"""The names of devices, which are checked without loading a back end."""

import re

from pipelines.errors import InputError


def check_device_name(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,4})?", name):
        raise InputError(f"There is no device '{name}'.", "Choose auto, cpu, cuda or cuda:N.")
