import json
from itertools import product

import numpy as np
import onnx
import pytest
import torch
from timm.layers import LayerNorm2d
from torch import nn

from pipelines.errors import RgbtError
from pipelines.inference.backends import installed_backends, open_backend
from pipelines.models.detector import Detector
from pipelines.models.export import onnx_graph
from pipelines.models.export.eager import RoundedToHalf, run_eager
from pipelines.models.export.rewrites import GatherSampler, PooledGroupNorm, ScaledLayerNorm
from pipelines.models.export.targets import TARGETS
from pipelines.models.fusion import OPERATORS
from pipelines.models.sampling import Sampler
from pipelines.portable.parity import Deviation, deviation
from pipelines.spec.model import ModelSpec

SIZE_WH = (96, 64)
BACKBONES = ("resnet_mini", "convnext_mini")
TIGHT = Deviation(score=1e-4, box=1e-3)


def lively(backbone, fusion="bgf", gate=True):
    """Fresh weights hide faults: norms are the identity, and the head barely reads its input."""
    torch.manual_seed(0)
    spec = ModelSpec(backbone=backbone, fusion=fusion, gate=gate, channels=16, head_convs=2, levels=3)
    detector = Detector(spec, 2).eval()
    with torch.no_grad():
        for parameter in detector.parameters():
            parameter.add_(torch.randn_like(parameter) * 0.05)
    return detector


def check(detector, target, backends):
    random = np.random.default_rng(0)
    frames = [random.integers(0, 256, (2, *SIZE_WH[::-1], channels), np.uint8) for channels in (3, 1)]
    graph, expected = onnx_graph(detector, SIZE_WH, target), run_eager(detector, *frames)
    assert not deviation([each[0] for each in expected], [each[1] for each in expected]).within(TIGHT)
    for name in backends:
        assert deviation(expected, open_backend(name, graph, "cpu")(*frames)).within(TIGHT), name
    model = onnx.load_from_string(graph)
    onnx.checker.check_model(model)
    if target:
        assert [(each.domain, each.version) for each in model.opset_import] == [("", TARGETS[target].opset)]
        assert {node.op_type for node in model.graph.node} <= TARGETS[target].operators
        assert {each.type.tensor_type.elem_type for each in model.graph.input} == {onnx.TensorProto.FLOAT}


@pytest.mark.parametrize(("fusion", "gate", "backbone"), list(product(OPERATORS, (False, True), BACKBONES)))
def test_every_model_exports(fusion, gate, backbone):
    # Each operator meets the oldest board and the plain graph, with and without the gate.
    target = "tx2" if gate == (backbone == BACKBONES[0]) else None
    check(lively(backbone, fusion, gate), target, ["onnxruntime"])


@pytest.mark.parametrize(("target", "backbone"), list(product((None, "xavier", "orin"), BACKBONES)))
def test_every_target_matches_pytorch(target, backbone):
    check(lively(backbone), target, ["onnxruntime"] if target else installed_backends("cpu"))


def test_allowed_operators_are_tensorrts(shared):
    known = json.loads((shared / "reference/trt-ops.json").read_text())
    for target in TARGETS.values():
        assert target.operators <= set(known[target.tensorrt]["supported"])
        assert target.opset <= known[target.tensorrt]["max_opset"]


def test_an_operator_that_the_board_lacks_is_refused():
    class Wave(nn.Module):
        def forward(self, features):
            return features.sin()

    detector = lively("resnet_mini")
    detector.gates["rgb"].append(Wave())
    with pytest.raises(RgbtError, match=r"needs Sin.*TensorRT 8\.2"):
        onnx_graph(detector, SIZE_WH, "tx2")


@pytest.mark.parametrize("seed", range(8))
def test_gathering_equals_grid_sampling_on_and_off_the_map(seed):
    torch.manual_seed(seed)
    height, width = torch.randint(1, 12, (2,)).tolist()
    values, offsets = torch.randn(2, 4, height, width), torch.randn(2, 8, height, width) * 4
    offsets = offsets.round() if seed % 2 else offsets
    torch.testing.assert_close(
        GatherSampler()(values, offsets), Sampler()(values, offsets), atol=1e-4, rtol=0
    )


def test_gathering_finds_its_cell_in_float16():
    values, offsets = torch.rand(1, 4, 100, 120).half(), torch.zeros(1, 8, 100, 120)
    with RoundedToHalf():
        assert torch.equal(GatherSampler()(values.float(), offsets), values.float())


@pytest.mark.parametrize("scale", [0, 1e-3, 1, 5000])
@pytest.mark.parametrize("kind", [nn.LayerNorm, LayerNorm2d])
def test_layer_norm_neither_overflows_nor_underflows_in_float16(kind, scale):
    torch.manual_seed(0)
    norm, features = kind(8, eps=1e-6).requires_grad_(False), torch.randn(1, 8, 5, 8) * scale
    rewritten = ScaledLayerNorm(norm)
    torch.testing.assert_close(rewritten(features), norm(features), atol=1e-5, rtol=0)
    torch.testing.assert_close(rewritten.half()(features.half()).float(), norm(features), atol=0.02, rtol=0)


def test_the_float16_simulation_overflows():
    with RoundedToHalf():
        assert (torch.tensor(300.0).square() / 300).isinf()


def test_pooled_group_norm_is_group_norm():
    torch.manual_seed(0)
    norm, features = nn.GroupNorm(4, 16), torch.randn(1, 16, 5, 7) + torch.randn(1, 16, 1, 1) * 10
    nn.init.normal_(norm.weight), nn.init.normal_(norm.bias)
    torch.testing.assert_close(PooledGroupNorm(norm)(features), norm(features), atol=1e-5, rtol=0)
