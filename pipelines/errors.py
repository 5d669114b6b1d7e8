"""The errors that users see. Bundles ship this file to Python 3.6."""

from typing import Any, Dict, Optional


class RgbtError(Exception):
    """A stage could not deliver. `details` joins the error in the `--json` output."""

    exit_status = 1

    def __init__(self, cause: str, remedy: str = "", details: Optional[Dict[str, Any]] = None) -> None:
        super().__init__(cause + "\n" + remedy if remedy else cause)
        self.cause = cause
        self.remedy = remedy
        self.details = details or {}


class InputError(RgbtError):
    """The user's spec, flags or files are wrong."""

    exit_status = 2


class Diverged(RgbtError):
    """Training stopped because its loss is no longer finite."""
