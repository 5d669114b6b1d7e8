"""The spec's `split` section."""

from typing import Literal

from pydantic import Field, model_validator

from pipelines.spec.base import Section, Share


class SplitSpec(Section):
    val: Share = Field(0.1, description="The share of pairs for choosing checkpoints and thresholds.")
    test: Share = Field(0.2, description="The share of pairs for reporting.")
    seed: int = Field(0, ge=0, description="The seed of the split.")
    by: Literal["auto", "block"] = Field(
        "auto", description="auto keeps sequences whole where there are enough; block always cuts them."
    )
    block: int | None = Field(
        None, ge=1, description="Consecutive pairs in a block. Default: a twentieth to a fiftieth of the set."
    )
    resplit: bool = Field(False, description="Set aside the split that came with the data.")
    val_as_test: bool = Field(
        False, description="Report on a supplied val set, and carve a new one from its train set."
    )

    @model_validator(mode="after")
    def _leaves_train(self) -> SplitSpec:
        if self.val + self.test >= 1:
            raise ValueError("val and test must add up to less than 1")
        return self
