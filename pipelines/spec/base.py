"""What every section of the spec shares."""

import difflib
import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)


def anchored(path: Path, info: ValidationInfo) -> Path:
    return (Path((info.context or {}).get("base", ".")) / os.path.expanduser(path)).resolve()


SpecPath = Annotated[Path, AfterValidator(anchored)]
"""A path that is relative to the spec file."""

Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=32, le=8192)]


class Section(BaseModel):
    """Every field has a `description`: the spec reference in the docs is checked against them."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(str(key), cls.model_fields, 1, cutoff=0)[0]
                raise ValueError(f"unknown key '{key}'; did you mean '{nearest}'?")
        return values

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_as_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and "bool" not in str(cls.model_fields[info.field_name or ""].annotation):
            raise ValueError("cannot be true or false")
        return value

    def plain(self, **options: Any) -> dict[str, Any]:
        return self.model_dump(mode="json", **options)
