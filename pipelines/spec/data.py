"""The spec's `data` section."""

from typing import Literal

from pydantic import Field

from pipelines.spec.base import Section, SpecPath


class DataSpec(Section):
    root: SpecPath | None = Field(None, description="A folder in a known layout.")
    rgb: SpecPath | None = Field(None, description="The RGB folder or video, in place of `root`.")
    thermal: SpecPath | None = Field(None, description="The thermal folder or video.")
    annotations: SpecPath | None = Field(None, description="A COCO file or a folder of label files.")
    label_frame: Literal["rgb", "thermal", "aligned"] | None = Field(
        None, description="The frame that the boxes were drawn on."
    )
    classes: list[str] | None = Field(None, description="The classes to keep, by name. Default: all.")
