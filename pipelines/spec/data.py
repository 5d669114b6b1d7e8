"""The spec's `data` section."""

import re
from typing import Literal

from pydantic import Field, field_validator

from pipelines.spec.base import Section, SpecPath


class DataSpec(Section):
    root: SpecPath | None = Field(None, description="A folder in a known layout.")
    rgb: SpecPath | None = Field(None, description="The RGB folder or video, in place of `root`.")
    thermal: SpecPath | None = Field(None, description="The thermal folder or video.")
    annotations: SpecPath | None = Field(None, description="A COCO file or a folder of label files.")
    label_frame: Literal["rgb", "thermal", "aligned"] | None = Field(
        None, description="The frame that the boxes were drawn on."
    )
    classes: list[str] | None = Field(
        None, min_length=1, description="The classes to keep, by name, after `rename`. Default: all."
    )
    rename: dict[str, str] = Field(
        {}, description="New names for classes or YOLO numbers. Classes given one name are merged."
    )
    ignore: list[str] = Field([], description="Classes whose boxes become ignore regions.")
    unlabelled: Literal["skip", "background"] = Field(
        "skip", description="Leave out pairs that have no labels, or take them to show no object."
    )
    voc_boxes: Literal["corners", "xywh"] = Field(
        "corners", description="What the xmin, ymin, xmax and ymax tags of XML labels hold."
    )
    skip_problems: bool = Field(
        False, description="Go on without the files and boxes that `rgbt check` names as problems."
    )
    pairing: Literal["name", "time"] = Field(
        "name", description="Pair images by name, or by the nearest timestamp in their names."
    )
    pair_table: SpecPath | None = Field(
        None, description="A CSV file with `rgb` and `thermal` columns, or a JSON map, that names the pairs."
    )
    time_tolerance: float | None = Field(
        None, ge=0, description="The most seconds between paired frames. Default: half the slower frame time."
    )
    time_offset: float = Field(0, description="Seconds to add to thermal times to match the RGB clock.")
    time_unit: Literal["s", "ms", "us", "ns"] | None = Field(
        None, description="The unit of timestamps in names, where they are not dates or Unix times."
    )
    sequence_pattern: str | None = Field(
        None, description="A regular expression whose first group takes the sequence from a pair's id."
    )
    split_file: SpecPath | None = Field(
        None, description="A JSON file of `train`, `val` and `test` ids. Default: split.json beside the data."
    )

    @field_validator("sequence_pattern")
    @classmethod
    def _has_group(cls, pattern: str | None) -> str | None:
        try:
            if pattern is not None and not re.compile(pattern).groups:
                raise ValueError("needs a group in brackets, as in '^(.+)_[0-9]+$'")
        except re.error as error:
            raise ValueError(f"not a regular expression ({error})") from None
        return pattern

    @property
    def names_frames(self) -> bool:
        return bool(self.root or self.rgb or self.thermal)
