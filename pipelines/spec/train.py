"""The spec's `train` section."""

from pydantic import Field

from pipelines.spec.base import Section


class TrainSpec(Section):
    epochs: int | None = Field(None, ge=1, description="Default: scaled to the size of the set.")
    seed: int = Field(0, ge=0, description="The seed of weights, data order and augmentation.")
    device: str = Field("auto", description="auto, cpu, cuda or cuda:N.")
