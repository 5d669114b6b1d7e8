"""The spec's `register` section."""

from typing import Literal

from pydantic import Field

from pipelines.spec.base import Section


class RegisterSpec(Section):
    method: Literal["auto", "orb", "none"] = Field("auto", description="How the transform is found.")
