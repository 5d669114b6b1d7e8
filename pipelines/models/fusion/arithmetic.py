"""The paper's element-wise operators."""

from torch import Tensor

from pipelines.models.fusion.base import Operator


class Add(Operator):
    def forward(self, rgb: Tensor, thermal: Tensor) -> Tensor:
        return rgb + thermal


class Multiply(Operator):
    def forward(self, rgb: Tensor, thermal: Tensor) -> Tensor:
        return rgb * thermal
