"""Our head and losses against stock MMDetection, on equal weights."""

import numpy as np
import pytest
import torch

from pipelines.models.assignment import Targets, points_of
from pipelines.models.detector import Detector
from pipelines.models.loss import tood_loss
from pipelines.models.reference import Reference
from pipelines.portable.boxes import ANY_CLASS, make_truth
from pipelines.spec.model import ModelSpec
from pipelines.training.batches import padded_targets

HEIGHT, WIDTH, CLASSES = 128, 160, 3


@pytest.fixture(scope="module")
def models():
    torch.manual_seed(0)
    spec = ModelSpec(backbone="resnet_mini", fusion="add", channels=64, head_convs=3, levels=5)
    ours = Detector(spec, CLASSES).eval()
    head = ours.bbox_head
    with torch.no_grad():
        # Fresh weights give tiny offsets and equal gains, which would hide faults in both.
        head.reg_offset_module[-1].weight.normal_(std=0.2)
        head.reg_offset_module[0].weight.normal_(std=0.05)
        for task in (head.cls_decomp, head.reg_decomp):
            for parameter in task.layer_attention.parameters():
                parameter.normal_(std=0.2)
        head.tood_reg.bias.fill_(0.5)
        for level, scale in enumerate(head.scales):
            scale.scale.fill_(1 + level / 10)
    images = torch.rand(2, 3, HEIGHT, WIDTH) * 255, torch.rand(2, 1, HEIGHT, WIDTH) * 255
    return ours, Reference(ours).eval(), images


def random_truth(rng, count, spread=1.0):
    centres = (0.5 + rng.uniform(-0.45, 0.45, (count, 2)) * spread) * (WIDTH, HEIGHT)
    halves = rng.uniform(3, 40, (count, 2))
    boxes = np.hstack([centres - halves, centres + halves]).clip(0, (WIDTH, HEIGHT) * 2)
    return make_truth(boxes, rng.integers(CLASSES, size=count))


def our_loss(ours, images, truths, aligned):
    targets = Targets(*map(torch.from_numpy, padded_targets(truths)))
    points = points_of((HEIGHT, WIDTH), tuple(ours.strides), torch.device("cpu"))
    boxes, scores = ours(*images)
    scores.retain_grad()
    return tood_loss(boxes, scores, points, targets, aligned), scores, points


def test_outputs_match(models):
    ours, stock, images = models
    boxes, scores = ours(*images)
    stock_scores, stock_boxes = stock(*images)
    torch.testing.assert_close(
        scores, torch.cat([s.flatten(2) for s in stock_scores], 2).mT, atol=1e-6, rtol=0
    )
    sizes = [level[0, 0].numel() for level in stock_boxes]
    for mine, theirs, stride in zip(boxes.split(sizes, 1), stock_boxes, ours.strides, strict=True):
        torch.testing.assert_close(mine / stride, theirs.flatten(2).mT, atol=1e-4, rtol=0)


@pytest.mark.parametrize("aligned", [False, True], ids=["atss", "task-aligned"])
@pytest.mark.parametrize(
    ("counts", "spread"),
    [((0, 0), 1), ((0, 4), 1), ((7, 3), 1), ((500, 1), 1), ((12, 12), 0.1)],
    ids=["none", "one-empty", "several", "500", "overlapping"],
)
def test_losses_and_gradients_match(models, counts, spread, aligned):
    ours, stock, images = models
    rng = np.random.default_rng(sum(counts))
    truths = [random_truth(rng, count, spread) for count in counts]
    ours.zero_grad(), stock.zero_grad()
    losses, _, _ = our_loss(ours, images, truths, aligned)
    columns = [[torch.from_numpy(truth[column]) for truth in truths] for column in (0, 1)]
    expected = stock.loss(*images, *columns, aligned)
    torch.testing.assert_close(torch.stack(losses), torch.stack(expected), atol=1e-5, rtol=0)
    sum(losses).backward(), sum(expected).backward()
    for (name, mine), theirs in zip(ours.named_parameters(), stock.parameters(), strict=True):
        torch.testing.assert_close(mine.grad, theirs.grad, atol=1e-4, rtol=0, msg=name)


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize(("label", "silenced"), [(ANY_CLASS, [0, 1, 2]), (1, [1])])
def test_ignore_regions_are_neither_object_nor_background(models, label, silenced, aligned):
    ours, _, images = models
    truth = make_truth([[4, 4, 60, 60], [90, 20, 150, 100]], [label, 0], [True, False])
    losses, scores, points = our_loss(ours, images, [truth, make_truth()], aligned)
    sum(losses).backward()
    within = ((points.centres > 4) & (points.centres < 60)).all(dim=1)
    expected = torch.zeros_like(scores, dtype=torch.bool)
    expected[0][:, silenced] = within[:, None]
    assert torch.equal(scores.grad == 0, expected)
