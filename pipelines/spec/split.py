"""The spec's `split` section."""

from pydantic import Field

from pipelines.spec.base import Section, Share


class SplitSpec(Section):
    val: Share = Field(0.1, description="The share of pairs for choosing checkpoints and thresholds.")
    test: Share = Field(0.2, description="The share of pairs for reporting.")
    seed: int = Field(0, ge=0, description="The seed of the split.")
