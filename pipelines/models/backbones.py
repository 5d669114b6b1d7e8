"""Backbones from timm, and their ImageNet weights."""

import difflib
import os
from pathlib import Path
from typing import Any

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import timm
from huggingface_hub import constants as hub
from torch import nn

from pipelines.errors import InputError, RgbtError
from pipelines.spec.model import ModelSpec

# Small enough to train from nothing in a minute. They have no pretrained weights.
MINI: dict[str, tuple[str, dict[str, Any]]] = {
    "resnet_mini": ("resnet10t", {"channels": (16, 32, 64, 96), "stem_type": "", "stem_width": 16}),
    "convnext_mini": ("convnext_atto", {"depths": (1, 1, 1, 1), "dims": (16, 32, 64, 96)}),
}
# Where the bare name would give other weights than the paper's.
TAGGED = {"resnet50": "resnet50.tv_in1k", "convnext_tiny": "convnext_tiny.fb_in1k"}
LONGEST_WAIT_S = 86_400
"""Mirrors ask for time-outs of years, which overflow the HTTP library's clock."""


def build_backbone(spec: ModelSpec, pretrained: bool) -> tuple[nn.Module, list[int]]:
    """A trunk that returns features from `first_stride` to stride 32, and their channel counts."""
    name, options = MINI.get(spec.backbone, (TAGGED.get(spec.backbone, spec.backbone), {}))
    if ":" in name or not timm.is_model(name):
        nearest = difflib.get_close_matches(name, [*MINI, *timm.list_models()], 1, cutoff=0)[0]
        raise InputError(f"model.backbone: timm has no model '{name}'.", f"Did you mean '{nearest}'?")
    strides = [stride for stride in (4, 8, 16, 32) if stride >= spec.first_stride]
    options = {**options, "features_only": True, "out_indices": tuple(range(-len(strides), 0))}
    if spec.drop_path:
        options["drop_path_rate"] = spec.drop_path
    if pretrained and spec.backbone not in MINI:
        trunk = _with_weights(name, options, spec.backbone_weights)
    else:
        trunk = _create(name, options)
    if trunk.feature_info.reduction() != strides or "NHWC" in str(getattr(trunk, "output_fmt", "")):
        raise _unsuitable(name)
    return trunk, list(trunk.feature_info.channels())


def _unsuitable(name: str) -> InputError:
    return InputError(
        f"model.backbone: '{name}' does not give convolutional features at strides 8, 16 and 32.",
        "Choose a ResNet, ConvNeXt, MobileNet or similar.",
    )


def _create(name: str, options: dict[str, Any]) -> nn.Module:
    try:
        return timm.create_model(name, **options)
    except (RuntimeError, TypeError, AssertionError) as error:
        raise InputError(f"model.backbone: cannot build '{name}' ({error}).", "Choose another.") from error


def _with_weights(name: str, options: dict[str, Any], file: str | None) -> nn.Module:
    if file and not Path(file).is_file():
        raise InputError(f"model.backbone_weights: {file} does not exist.", "Check the path.")
    hub.HF_HUB_ETAG_TIMEOUT = min(hub.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT_S)
    hub.HF_HUB_DOWNLOAD_TIMEOUT = min(hub.HF_HUB_DOWNLOAD_TIMEOUT, LONGEST_WAIT_S)
    try:
        source = {"file": file} if file else {}
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source, **options)
    except Exception as error:  # timm passes on whatever its download and file libraries raise.
        raise RgbtError(
            f"Could not load the ImageNet weights of {name} from {file or 'huggingface.co'}: "
            f"{str(error).strip().partition(chr(10))[0]}",
            "Connect to the internet, or copy that timm model's model.safetensors here and set "
            "model.backbone_weights to it. model.pretrained=false trains from nothing, far less accurately.",
        ) from error


def stem_modules(backbone: nn.Module) -> list[nn.Module]:
    """The stem and first stage of each ResNet in `backbone`."""
    trunks = [module for module in backbone.modules() if hasattr(module, "layer1")]
    return [getattr(trunk, name) for trunk in trunks for name in ("conv1", "bn1", "layer1")]
