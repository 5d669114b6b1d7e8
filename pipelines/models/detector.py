"""The detector: standardise, gate, fuse, backbone, FPN, TOOD."""

import torch
from torch import Tensor, nn

from pipelines.errors import InputError
from pipelines.models.backbones import build_backbone, stem_modules
from pipelines.models.fusion import OPERATORS, Operator
from pipelines.models.gate import make_gate
from pipelines.models.head import StaticHead
from pipelines.models.openmmlab import FPN
from pipelines.spec.model import ModelSpec

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_DEVIATION = (58.395, 57.12, 57.375)


def operator_named(name: str) -> type[Operator]:
    if name not in OPERATORS:
        raise InputError(
            f"model.fusion: there is no operator '{name}'.", f"Choose from {', '.join(OPERATORS)}."
        )
    return OPERATORS[name]


def strides_of(spec: ModelSpec) -> list[int]:
    return [spec.first_stride << level for level in range(spec.levels)]


class Detector(nn.Module):
    """The parts are named as in MMDetection, so that its checkpoints load by name."""

    def __init__(self, spec: ModelSpec, num_classes: int, pretrained: bool = False) -> None:
        super().__init__()
        self.spec, self.num_classes = spec, num_classes
        self.strides = strides_of(spec)
        deviation = torch.tensor(IMAGENET_DEVIATION).view(1, 3, 1, 1)
        self.register_buffer("gain", 1 / deviation, persistent=False)
        self.register_buffer("black", -torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1) / deviation, False)

        trunk, channels = build_backbone(spec, pretrained)
        self.neck = FPN(channels, spec.channels, spec.levels, add_extra_convs="on_output")
        for layer in self.neck.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)
        self.bbox_head = StaticHead(spec, num_classes, self.strides)
        # Made last, so that under one seed every operator, gated or not, starts from the same detector.
        self.fusion = operator_named(spec.fusion)()
        self.backbone = self.fusion.adapt(trunk, channels)
        self.gates = nn.ModuleDict({camera: make_gate() for camera in self.fusion.cameras if spec.gate})
        for module in self._frozen():
            module.requires_grad_(False)

    def _frozen(self) -> list[nn.Module]:
        return stem_modules(self.backbone) if self.spec.freeze_stem else []

    def train(self, mode: bool = True) -> Detector:
        super().train(mode)
        for module in self._frozen():
            module.eval()
        return self

    def _standardised(self, rgb: Tensor, thermal: Tensor) -> dict[str, Tensor]:
        layout = torch.channels_last if rgb.stride(1) == 1 else torch.contiguous_format
        return {
            camera: (image.to(self.gain.dtype) * self.gain + self.black).contiguous(memory_format=layout)
            for camera, image in (("rgb", rgb), ("thermal", thermal))
        }

    def gate_maps(self, rgb: Tensor, thermal: Tensor) -> dict[str, Tensor]:
        images = self._standardised(rgb, thermal)
        return {camera: gate(images[camera]) for camera, gate in self.gates.items()}

    def fuse(self, rgb: Tensor, thermal: Tensor) -> Tensor:
        """The backbone's input, from rgb (N, 3, H, W) and thermal (N, 1, H, W) in 0..255."""
        images = self._standardised(rgb, thermal)
        for camera, gate in self.gates.items():
            images[camera] = images[camera] * gate(images[camera])
        return self.fusion(images["rgb"], images["thermal"])

    def features(self, rgb: Tensor, thermal: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.neck(self.backbone(self.fuse(rgb, thermal))))

    def forward(self, rgb: Tensor, thermal: Tensor) -> tuple[Tensor, Tensor]:
        """Returns boxes (N, points, 4) in input pixels and scores (N, points, classes)."""
        return self.bbox_head(self.features(rgb, thermal))
