"""MMDetection without a compiler. Everything that we use from it is imported through here.

`mmcv-lite` lacks the compiled `mmcv._ext`, which `mmdet.models` imports. TOOD needs two of its operators,
and torchvision has both.
"""

import sys
import warnings
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import torchvision.ops
from mmengine.registry import DefaultScope
from torch import Tensor


class _Extension(ModuleType):
    @staticmethod
    def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
        return torchvision.ops.nms(boxes.float(), scores.float(), iou_threshold)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)

        def missing(*arguments: Any, **options: Any) -> None:
            raise NotImplementedError(f"mmcv's {name} needs a compiled mmcv")

        return missing


def _deform_conv2d(features: Tensor, offset: Tensor, weight: Tensor, *_: Any) -> Tensor:
    return torchvision.ops.deform_conv2d(features, offset.to(features.dtype), weight)


with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    _compiled = find_spec("mmcv._ext") is not None
    if not _compiled:
        sys.modules["mmcv._ext"] = _Extension("mmcv._ext")
        sys.modules["mmcv._ext"].__spec__ = ModuleSpec("mmcv._ext", None)

    from mmdet.models.dense_heads import TOODHead, tood_head
    from mmdet.models.necks import FPN

if not _compiled:
    tood_head.deform_conv2d = _deform_conv2d


def mmdet_scope() -> AbstractContextManager[Any]:
    """mmengine looks part names up in a global scope, which any Runner in the process may have changed."""
    return DefaultScope.overwrite_default_scope("mmdet")


__all__ = ["FPN", "TOODHead", "mmdet_scope"]
