"""TOOD's losses over a whole batch, equal to MMDetection's except that ignore regions are honoured."""

import torch
from torch import Tensor

from pipelines.models.assignment import Points, Targets, assign_aligned, assign_atss, inside
from pipelines.models.overlap import generalised_iou

FOCAL_ALPHA = 0.25
BOX_WEIGHT = 2.0


def tood_loss(
    boxes: Tensor, scores: Tensor, points: Points, targets: Targets, aligned: bool
) -> tuple[Tensor, Tensor]:
    """The class and box losses: ATSS with focal loss, or, once `aligned`, task-aligned with quality focal."""
    with torch.no_grad():
        found = assign_aligned(points, targets, boxes, scores) if aligned else assign_atss(points, targets)
        wanted = targets.boxes.gather(1, found.index[..., None].expand(-1, -1, 4))
        classes = torch.arange(scores.shape[2], device=scores.device)
        hot = (targets.labels.gather(1, found.index)[..., None] == classes) & found.positive[..., None]
        aim = hot * found.quality[..., None]
        weights = hot | ~_ignored(points, targets, classes)
        if not aligned:
            weights = weights * torch.where(hot, FOCAL_ALPHA, 1 - FOCAL_ALPHA)
        box_weights = found.quality if aligned else _centredness(points.centres, wanted, found.positive)
        totals = _mean_over_processes(torch.stack([found.quality.sum(), box_weights.sum()])).clamp(min=1)

    # Written out because PyTorch's own cross-entropy aborts on NaN, where we want to skip the step.
    entropy = -aim * scores.log() - (1 - aim) * torch.log1p(-scores.clamp(max=1 - 1e-7))
    class_loss = (entropy * (aim - scores).square() * weights).sum() / totals[0]
    return class_loss, BOX_WEIGHT * ((1 - generalised_iou(boxes, wanted)) * box_weights).sum() / totals[1]


def _ignored(points: Points, targets: Targets, classes: Tensor) -> Tensor:
    """(N, P, classes): the point lies in an ignore region of that class, or of any class."""
    labels = targets.labels[..., None]
    applies = ((labels == classes) | (labels < 0)) & targets.ignore[..., None]
    return inside(points.centres[:, None], targets.boxes[:, None]).float() @ applies.float() > 0


def _centredness(centres: Tensor, boxes: Tensor, positive: Tensor) -> Tensor:
    before, after = centres - boxes[..., :2], boxes[..., 2:] - centres
    ratios = torch.minimum(before, after) / torch.maximum(before, after)
    return torch.where(positive, (ratios[..., 0] * ratios[..., 1]).sqrt(), 0)


def _mean_over_processes(values: Tensor) -> Tensor:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.all_reduce(values)
        values /= torch.distributed.get_world_size()
    return values
