import os
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch
from mmengine import Config
from mmengine.logging import HistoryBuffer
from mmengine.registry import DefaultScope

from pipelines.errors import InputError
from pipelines.models.detector import Detector
from pipelines.models.transfer import read_checkpoint, transfer
from pipelines.spec.model import ModelSpec


def test_a_stock_tood_checkpoint_loads_whole_with_classes_by_name(tmp_path):
    from mmdet.registry import MODELS

    configs = Path(find_spec("mmdet").origin).parent / ".mim" / "configs"
    with DefaultScope.overwrite_default_scope("mmdet"):
        stock = MODELS.build(Config.fromfile(configs / "tood" / "tood_r50_fpn_1x_coco.py").model)
    names = ["person", "bicycle", "car", *map(str, range(77))]
    stored = {
        "meta": {"dataset_meta": {"classes": names}},
        "message_hub": {"loss": HistoryBuffer([1.0], [1])},
    }
    torch.save({**stored, "state_dict": stock.state_dict()}, tmp_path / "tood.pth")

    ours = Detector(ModelSpec(fusion="concat"), 3)
    report = transfer(ours, *read_checkpoint(tmp_path / "tood.pth"), ["Car", "boat", "person"])
    assert (report["fresh"], report["classes"]) == ([], ["Car", "person"])
    assert torch.equal(ours.bbox_head.tood_cls.weight[[0, 2]], stock.bbox_head.tood_cls.weight[[2, 0]])
    assert torch.equal(ours.backbone.conv1.weight[:, :3], stock.backbone.conv1.weight / 2)
    assert torch.equal(ours.neck.fpn_convs[4].conv.weight, stock.neck.fpn_convs[4].conv.weight)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoint_cannot_run_code(tmp_path, zipped):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(
        {"state_dict": {}, "meta": {"x": Trap()}}, tmp_path / "x.pth", _use_new_zipfile_serialization=zipped
    )
    with pytest.raises(InputError, match="without running code"):
        read_checkpoint(tmp_path / "x.pth")
    assert not (tmp_path / "ran").exists()


def test_a_concat_stem_is_not_lost_on_the_way_to_three_channels():
    parent, child = (
        Detector(ModelSpec(backbone="resnet_mini", fusion=name), 1) for name in ("concat", "add")
    )
    assert transfer(child, parent.state_dict(), ["car"], ["car"])["fresh"] == []
    grey = torch.rand(1, 1, 16, 16)
    torch.testing.assert_close(
        child.backbone.conv1(grey.repeat(1, 3, 1, 1)), parent.backbone.conv1(grey.repeat(1, 4, 1, 1))
    )
