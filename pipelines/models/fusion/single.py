"""The baselines that read one camera."""

from torch import Tensor

from pipelines.models.fusion.base import Operator


class RgbOnly(Operator):
    cameras = ("rgb",)

    def forward(self, rgb: Tensor, thermal: Tensor) -> Tensor:
        return rgb


class ThermalOnly(Operator):
    cameras = ("thermal",)

    def forward(self, rgb: Tensor, thermal: Tensor) -> Tensor:
        return thermal
