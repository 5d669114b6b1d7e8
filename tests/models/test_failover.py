import numpy as np
import pytest
import torch

from pipelines.inference.backends import installed_backends, open_backend
from pipelines.models.detector import Detector
from pipelines.models.export import onnx_graph
from pipelines.models.export.eager import run_eager
from pipelines.portable.parity import FLOAT_LIMIT, deviation
from pipelines.spec.model import ModelSpec


def build(fusion):
    torch.manual_seed(0)
    spec = ModelSpec(backbone="convnext_mini", fusion=fusion, channels=32, head_convs=2, levels=3)
    return Detector(spec, 2).eval()


def scene(channels):
    cells = torch.rand(1, channels, 8, 12, generator=torch.Generator().manual_seed(channels)) * 255
    return torch.nn.functional.interpolate(cells, scale_factor=8).round()


def blank(kind, channels):
    image = torch.full((1, channels, 64, 96), {"grey": 120.0, "white": 255.0}.get(kind, 0.0))
    if kind == "noisy":
        image += (torch.randn(image.shape, generator=torch.Generator().manual_seed(0)) * 4).clamp(min=0)
    if kind == "hot pixel":
        image[..., 20, 30] = 200
    return image


@pytest.mark.parametrize("kind", ["black", "grey", "white", "noisy", "hot pixel"])
@pytest.mark.parametrize("survivor", ["rgb", "thermal"])
def test_with_a_blank_camera_the_first_layer_answers_as_a_one_camera_models(kind, survivor):
    images = (scene(3), blank(kind, 1)) if survivor == "rgb" else (blank(kind, 3), scene(1))
    fused, alone = (
        detector.backbone.stem_0(detector.fuse(*images)) for detector in map(build, ("failover", survivor))
    )
    # Thermal is standardised as one channel here and as three there, which differ by a constant.
    centred = [each - each.mean(dim=(2, 3), keepdim=True) for each in (fused, alone)]
    torch.testing.assert_close(*centred, atol=1e-4 if survivor == "rgb" else 0.02, rtol=0)


def test_one_small_warm_thing_on_black_is_a_working_camera():
    thermal = blank("black", 1)
    thermal[..., 20:32, 30:34] = 60
    assert torch.equal(*(build(fusion).fuse(scene(3), thermal) for fusion in ("failover", "concat")))


def test_each_pair_of_a_batch_is_judged_alone():
    rgb = torch.cat([scene(3), blank("black", 3), scene(3), blank("black", 3)])
    thermal = torch.cat([scene(1), scene(1), blank("black", 1), blank("black", 1)])
    used = build("failover").fuse(rgb, thermal).flatten(2).any(dim=2)
    assert used[:, 2:].tolist() == [[True, True], [False, True], [True, False], [False, False]]


@pytest.mark.parametrize("target", [None, "tx2"])
def test_the_exported_graph_fails_over_too(target):
    detector = build("failover")
    torch.nn.init.normal_(detector.bbox_head.tood_cls.weight, std=0.2)
    graph = onnx_graph(detector, (96, 64), target)
    for name in ["onnxruntime"] if target else installed_backends("cpu"):
        backend = open_backend(name, graph, "cpu")
        for images in ((scene(3), blank("noisy", 1)), (blank("black", 3), scene(1))):
            frames = [np.ascontiguousarray(each.permute(0, 2, 3, 1).byte().numpy()) for each in images]
            assert deviation(run_eager(detector, *frames), backend(*frames)).within(FLOAT_LIMIT)
