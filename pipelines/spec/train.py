"""The spec's `train` section. Presets set the recipe."""

from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, field_validator

from pipelines.spec.base import Section, Share

Tile = Annotated[int, Field(ge=64, le=8192, multiple_of=32)]
Chance = Annotated[float, Field(ge=0, le=0.5)]

MACHINE_KEYS = {"device", "cache_gib", "compile", "tensorboard"}
"""Keys that say how to run, not what to train. Changing them resumes or reuses the same run."""


class AugmentSpec(Section):
    flip: Share = Field(0.5, description="The chance of mirroring a pair.")
    zoom: float = Field(1, ge=1, le=4, description="Scale pairs by between 1/zoom and zoom.")
    move: Share = Field(0, description="How far the view may slide off the frame, as a share of its size.")
    crop_wh: tuple[Tile, Tile] | None = Field(
        None, description="Train on windows of this size, mostly around objects. Default: the whole input."
    )
    paste: Share = Field(0, description="The chance of pasting in an object from another pair of the batch.")
    gain: Share = Field(0, description="The spread of each camera's brightness, contrast and colour.")
    lighting: Share = Field(0, description="The chance of darkness or glare in RGB.")
    polarity: Share = Field(0, description="The chance of inverting thermal.")
    camera_dropout: float | tuple[float, float] = Field(
        0, description="The chance that each camera is black, up to 0.5: one number, or `[rgb, thermal]`."
    )
    camera_shift: float = Field(
        0, ge=0, le=0.1, description="How far one camera may slip, as a share of the frame's width."
    )

    @field_validator("camera_dropout", mode="before")
    @classmethod
    def _one_chance_or_two(cls, value: Any) -> Any:
        """Checked here, since the union would report the faults of both its forms."""
        form: Any = tuple[Chance, Chance] if isinstance(value, list | tuple) else Chance
        return TypeAdapter(form).validate_python(value)

    @property
    def dropout_by_camera(self) -> dict[str, float]:
        chance = self.camera_dropout
        rgb, thermal = chance if isinstance(chance, tuple) else (chance, chance)
        return {"rgb": rgb, "thermal": thermal}


class TrainSpec(Section):
    epochs: int | None = Field(None, ge=1, le=100_000, description="Default: scaled from `base_epochs`.")
    base_epochs: int = Field(
        100, ge=1, description="Epochs for 250 pairs; a set 4 times as large gets half as many."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="The seed of weights, data order and augmentation.")
    batch_size: int = Field(8, ge=1, le=4096, description="Pairs a step, over all GPUs together.")
    optimizer: Literal["adamw", "sgd"] = Field("adamw", description="SGD has momentum 0.9.")
    lr: float = Field(5e-4, gt=0, description="The learning rate.")
    backbone_lr: float = Field(1, gt=0, description="The backbone's rate, as a multiple of `lr`.")
    weight_decay: float = Field(0.05, ge=0, description="AdamW spares biases and norms.")
    warmup_steps: int = Field(100, ge=0, description="Steps of linear warm-up from 0.001 of the rate.")
    schedule: Literal["cosine", "constant"] = Field("cosine", description="The rate after warm-up.")
    clip_norm: float = Field(10, gt=0, description="The largest gradient norm.")
    atss_share: Share = Field(0.1, description="The share of epochs with ATSS, before task-aligned.")
    average: Share = Field(0, description="Average the weights over this share of the run; 0 is off.")
    validations: int = Field(10, ge=1, description="How many times to score val, evenly spaced.")
    select: Literal["ap", "ap50"] = Field("ap", description="The val score that picks the best epoch.")
    augment: AugmentSpec = AugmentSpec()
    device: str = Field("auto", description="auto, cpu, cuda or cuda:N.")
    cache_gib: float | None = Field(
        None, ge=0, description="Memory for decoded frames. Default: a quarter of what is free."
    )
    compile: bool = Field(False, description="Use torch.compile, which takes minutes and a C++ compiler.")
    tensorboard: bool = Field(False, description="Also write TensorBoard logs into the run.")
