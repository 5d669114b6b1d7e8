"""Stock MMDetection on our weights: what the fast paths are tested and timed against."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from mmengine import ConfigDict, MessageHub
from mmengine.structures import InstanceData
from torch import Tensor, nn

from pipelines.models.detector import Detector
from pipelines.models.head import head_config
from pipelines.models.openmmlab import TOODHead, mmdet_scope
from pipelines.portable.postprocess import CANDIDATES_PER_LEVEL, MAX_DETECTIONS, MIN_SCORE, NMS_IOU

# As in MMDetection's tood_r50_fpn_1x_coco, but with one ATSS epoch, so that the epoch picks the phase.
_RECIPE = {
    "initial_loss_cls": {"type": "FocalLoss", "use_sigmoid": True, "activated": True},
    "loss_cls": {"type": "QualityFocalLoss", "use_sigmoid": True, "activated": True},
    "loss_bbox": {"type": "GIoULoss", "loss_weight": 2.0},
    "train_cfg": {
        "initial_epoch": 1,
        "initial_assigner": {"type": "ATSSAssigner", "topk": 9},
        "assigner": {"type": "TaskAlignedAssigner", "topk": 13},
        "alpha": 1,
        "beta": 6,
        "allowed_border": -1,
        "pos_weight": -1,
    },
    "test_cfg": {
        "nms_pre": CANDIDATES_PER_LEVEL,
        "min_bbox_size": 0,
        "score_thr": MIN_SCORE,
        "nms": {"type": "nms", "iou_threshold": NMS_IOU},
        "max_per_img": MAX_DETECTIONS,
    },
}


class Reference(nn.Module):
    """A copy of a detector in PyTorch's default memory layout, with MMDetection's own head."""

    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.detector = copy.deepcopy(detector).to(memory_format=torch.contiguous_format)
        layers = head_config(detector.spec, detector.num_classes, detector.strides)
        with mmdet_scope():
            self.head = self.detector.bbox_head = TOODHead(**ConfigDict({**layers, **_RECIPE}))
        self.head.load_state_dict(detector.bbox_head.state_dict())

    def forward(self, rgb: Tensor, thermal: Tensor) -> Any:
        """Scores and boxes (in strides) of each level."""
        outputs = self.detector(rgb.contiguous(), thermal.contiguous())
        return [[level.float() for level in output] for output in outputs]

    def predict(self, rgb: Tensor, thermal: Tensor) -> list[InstanceData]:
        return list(self.head.predict_by_feat(*self(rgb, thermal), batch_img_metas=_metas(rgb)))

    def loss(
        self, rgb: Tensor, thermal: Tensor, boxes: Sequence[Tensor], labels: Sequence[Tensor], aligned: bool
    ) -> tuple[Tensor, Tensor]:
        MessageHub.get_current_instance().update_info("epoch", int(aligned))
        truths = [InstanceData(bboxes=each, labels=names) for each, names in zip(boxes, labels, strict=True)]
        outputs = self(rgb, thermal)
        with torch.autocast(rgb.device.type, enabled=False):
            losses = self.head.loss_by_feat(*outputs, truths, _metas(rgb))
        return sum(losses["loss_cls"]), sum(losses["loss_bbox"])


def _metas(images: Tensor) -> list[dict[str, Any]]:
    size_hw = tuple(images.shape[2:])
    return [{"img_shape": size_hw, "pad_shape": size_hw} for _ in images]
