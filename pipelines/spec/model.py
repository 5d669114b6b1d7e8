"""The spec's `model` section. The defaults are the paper's detector; presets change them."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationInfo, field_validator, model_validator

from pipelines.spec.base import Section, Share, Side, anchored


class ModelSpec(Section):
    backbone: str = Field("resnet50", description="A timm model name, with or without a weights tag.")
    pretrained: bool = Field(True, description="Start the backbone from ImageNet weights.")
    backbone_weights: str | None = Field(None, description="A local file of timm weights, for offline use.")
    init_from: str | None = Field(
        None, description="A run, or an MMDetection TOOD checkpoint by path or URL, to start from."
    )
    fusion: str = Field("bgf", description="rgb, thermal, add, mul, mfb, bgf, concat, failover or mid.")
    gate: bool = Field(False, description="Put the paper's sigmoid gate on each camera.")
    input_wh: tuple[Side, Side] | None = Field(
        None, description="The network's input, rounded up to 32. Frames are scaled to fit it and padded."
    )
    megapixels: float = Field(
        0.3, ge=0.004, le=16, description="Without `input_wh`: the input's area, in the frames' own shape."
    )
    channels: Annotated[int, Field(ge=16, le=1024, multiple_of=16)] = Field(
        256, description="The width of the FPN and the head."
    )
    head_convs: int = Field(6, ge=1, le=12, description="The head's shared convolutions.")
    levels: int = Field(5, ge=3, le=6, description="FPN levels, doubling from `first_stride`.")
    first_stride: int = Field(8, ge=4, le=8, multiple_of=4, description="The finest level's stride: 4 or 8.")
    freeze_stem: bool = Field(False, description="Freeze a ResNet's stem and first stage.")
    drop_path: Share = Field(0, description="Stochastic depth in the backbone.")
    realign: bool = Field(False, description="Undo any unusual slip between the cameras before detecting.")

    @model_validator(mode="after")
    def _enough_levels(self) -> ModelSpec:
        if self.first_stride << (self.levels - 1) < 32:
            raise ValueError("first_stride 4 needs at least 4 levels")
        return self

    @field_validator("backbone_weights", "init_from")
    @classmethod
    def _anchored(cls, value: str | None, info: ValidationInfo) -> str | None:
        """Paths are relative to the spec; URLs and run names stay as they are."""
        if value is None or "://" in value:
            return value
        path = anchored(Path(value), info)
        return str(path) if path.exists() else value
