"""Multi-modal factorised bilinear pooling."""

from torch import Tensor, nn

from pipelines.models.fusion.base import Operator
from pipelines.models.layers import conv_norm

# Large enough to be a normal number in float16.
EPSILON = 1e-4


class FactorisedBilinear(Operator):
    def __init__(self) -> None:
        super().__init__()
        self.rgb, self.thermal = conv_norm(3, 6), conv_norm(3, 6)
        self.dropout = nn.Dropout(0.1)
        self.pool = conv_norm(6, 3)

    def forward(self, rgb: Tensor, thermal: Tensor) -> Tensor:
        pooled = self.pool(self.dropout(self.rgb(rgb) * self.thermal(thermal)))
        root = pooled / (pooled.abs() + EPSILON).sqrt()
        return root / ((root * root).sum(dim=1, keepdim=True) + EPSILON).sqrt()
