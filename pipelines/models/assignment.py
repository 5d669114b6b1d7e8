"""Which box each point learns: ATSS and task-aligned assignment, batched over padded boxes.

N is images, G the padded count of boxes, P points and K candidates. Nothing here waits on the device.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from pipelines.models.head import ANCHOR_STRIDES
from pipelines.models.overlap import iou
from pipelines.models.sampling import cell_grid

ATSS_CANDIDATES = 9
ALIGNED_CANDIDATES = 13
ALIGNED_IOU_POWER = 6


class Targets(NamedTuple):
    """`boxes` (N, G, 4) and `labels` (N, G). Rows that are neither `real` nor `ignore` are padding."""

    boxes: Tensor
    labels: Tensor
    real: Tensor
    ignore: Tensor


class Points(NamedTuple):
    centres: Tensor
    anchors: Tensor
    level_sizes: list[int]


class Assignment(NamedTuple):
    """For each point (N, P): its box's index, whether it has one, and the class score that it aims for."""

    index: Tensor
    positive: Tensor
    quality: Tensor


@cache
def points_of(size_hw: tuple[int, int], strides: Sequence[int], device: torch.device) -> Points:
    levels = [cell_grid(-(-size_hw[0] // s), -(-size_hw[1] // s), device).flatten(1).T * s for s in strides]
    halves = [stride * ANCHOR_STRIDES / 2 for stride in strides]
    anchors = [torch.cat([at - half, at + half], dim=1) for at, half in zip(levels, halves, strict=True)]
    return Points(torch.cat(levels), torch.cat(anchors), [len(level) for level in levels])


def inside(centres: Tensor, boxes: Tensor) -> Tensor:
    return torch.minimum(centres - boxes[..., :2], boxes[..., 2:] - centres).amin(dim=-1) > 0.01


def _settle(
    points: Points, targets: Targets, candidates: Tensor, ious: Tensor, wanted: Tensor
) -> tuple[Tensor, Tensor]:
    """Give each point to the box that it overlaps most, among those that want it and contain it."""
    wanted = wanted & targets.real[..., None] & inside(points.centres[candidates], targets.boxes[:, :, None])
    claims = ious.new_full((*targets.labels.shape, len(points.centres)), -1)
    best, index = claims.scatter_(2, candidates, torch.where(wanted, ious, -1)).max(dim=1)
    return index, best >= 0


def assign_atss(points: Points, targets: Targets) -> Assignment:
    middles = (targets.boxes[..., :2] + targets.boxes[..., 2:]) / 2
    across, down = (points.centres[:, axis] - middles[..., axis, None] for axis in (0, 1))
    nearest, start = [], 0
    for level in (across.square() + down.square()).sqrt().split(points.level_sizes, dim=2):
        nearest.append(level.topk(min(ATSS_CANDIDATES, level.shape[2]), largest=False).indices + start)
        start += level.shape[2]
    candidates = torch.cat(nearest, dim=2)
    ious = iou(points.anchors[candidates], targets.boxes[:, :, None])
    wanted = ious >= ious.mean(dim=2, keepdim=True) + ious.std(dim=2, keepdim=True)
    index, positive = _settle(points, targets, candidates, ious, wanted)
    return Assignment(index, positive, positive.float())


def assign_aligned(points: Points, targets: Targets, boxes: Tensor, scores: Tensor) -> Assignment:
    ious = iou(targets.boxes[:, :, None], boxes[:, None])
    classes = targets.labels.clamp(min=0)[..., None].expand_as(ious)
    metrics = scores.transpose(1, 2).gather(1, classes) * ious**ALIGNED_IOU_POWER
    top, candidates = metrics.topk(min(ALIGNED_CANDIDATES, metrics.shape[2]))
    index, positive = _settle(points, targets, candidates, ious.gather(2, candidates), top > 0)

    metric, overlap = (values.gather(1, index[:, None]).squeeze(1) * positive for values in (metrics, ious))
    best_metric, best_iou = (
        values.new_zeros(targets.labels.shape).scatter_reduce_(1, index, values, "amax").gather(1, index)
        for values in (metric, overlap)
    )
    return Assignment(index, positive, metric / (best_metric + 1e-7) * best_iou)
