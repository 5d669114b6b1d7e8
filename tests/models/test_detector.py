import numpy as np
import pytest
import timm
import torch

from pipelines.errors import InputError, RgbtError
from pipelines.inference.backends.pytorch import TorchBackend
from pipelines.inference.stock import StockDetector
from pipelines.models.assignment import Targets, points_of
from pipelines.models.detector import Detector
from pipelines.models.folding import for_inference
from pipelines.models.fusion import OPERATORS
from pipelines.models.loss import tood_loss
from pipelines.portable.boxes import make_truth
from pipelines.portable.card import ModelCard
from pipelines.portable.thermal import ThermalMapping
from pipelines.spec.model import ModelSpec
from pipelines.training.batches import padded_targets

BACKBONES = ["resnet50", "convnext_tiny", "resnet18", "mobilenetv3_large_100", "resnet_mini", "convnext_mini"]


def build(backbone="resnet_mini", pretrained=False, **settings):
    torch.manual_seed(0)
    sizes = {"channels": 32, "head_convs": 2, "levels": 4}
    return Detector(ModelSpec(backbone=backbone, **sizes | settings), 2, pretrained)


def images(side=64):
    pixels = (
        torch.rand(2, side, side, 4, generator=torch.Generator().manual_seed(1)).permute(0, 3, 1, 2) * 255
    )
    return pixels[:, :3], pixels[:, 3:]


def backward(detector):
    truth = make_truth([[5, 9, 50, 44]], [1])
    targets = Targets(*map(torch.from_numpy, padded_targets([truth, truth])))
    points = points_of((64, 64), tuple(detector.strides), torch.device("cpu"))
    loss = sum(tood_loss(*detector(*images()), points, targets, aligned=False))
    loss.backward()
    return loss


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("gate", [False, True], ids=["plain", "gate"])
@pytest.mark.parametrize("fusion", OPERATORS)
def test_every_model_takes_a_step(fusion, gate, backbone):
    detector = build(backbone, fusion=fusion, gate=gate, freeze_stem=True).train()
    assert backward(detector).isfinite()
    learned = [parameter for parameter in detector.parameters() if parameter.requires_grad]
    assert all(parameter.grad.isfinite().all() for parameter in learned)
    # Through a frozen stem too.
    for module in (detector.gates, detector.fusion):
        assert all(each.grad.abs().sum() > 0 for each in module.parameters() if each.ndim == 4)
    before = detector.bbox_head.tood_cls.weight.clone()
    torch.optim.SGD(learned, 0.01).step()
    assert not torch.equal(before, detector.bbox_head.tood_cls.weight)


@pytest.mark.parametrize("fusion", OPERATORS)
def test_each_gate_changes_the_operators_output(fusion):
    detector = build(fusion=fusion, gate=True).eval()
    for camera in detector.fusion.cameras:
        before = detector.fuse(*images())
        detector.gates[camera][0][1].bias.data += 2
        assert (detector.fuse(*images()) - before).abs().max() > 1e-2
        maps = detector.gate_maps(*images())[camera]
        assert maps.min() >= 0 and maps.max() <= 1


@pytest.mark.parametrize(
    ("backbone", "fusion"),
    [*(("resnet_mini", each) for each in OPERATORS), *((each, "add") for each in BACKBONES)],
)
def test_eval_is_deterministic_and_folding_changes_nothing(backbone, fusion):
    detector = build(backbone, fusion=fusion, gate=True, drop_path=0.2).train()
    with torch.no_grad():
        detector(*images())
        first, second = detector.eval()(*images()), detector(*images())
        folded = for_inference(detector)
        assert all(map(torch.equal, first, second, strict=True))
        torch.testing.assert_close(folded(*images()), first, atol=2e-3, rtol=1e-4)
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in folded.modules())


def test_mfb_keeps_the_sign_and_normalises():
    fused = build(fusion="mfb").train().fuse(*images())
    assert fused.min() < -0.5
    assert fused.norm(dim=1).median().item() == pytest.approx(1, abs=1e-3)


def test_a_frozen_stem_stays_as_it_is():
    detector = build(freeze_stem=True).train()
    backward(detector)
    assert detector.backbone.conv1.weight.grad is None
    assert detector.backbone.bn1.num_batches_tracked == 0
    assert detector.backbone.layer2[0].bn1.num_batches_tracked == 1


def test_a_stride_4_level():
    boxes, _ = build(first_stride=4)(*images())
    assert boxes.shape[1] == 16**2 + 8**2 + 4**2 + 2**2


def test_detections_equal_stock_mmdetections():
    detector = build(fusion="bgf").eval()
    for layer in (detector.bbox_head.tood_cls, detector.bbox_head.cls_prob_module[-1]):
        layer.weight.data *= 8
        layer.bias.data += 2
    card = ModelCard(["a", "b"], (160, 160), detector.strides, ["rgb", "thermal"], [], ThermalMapping())
    batch = [each.permute(0, 2, 3, 1).byte().numpy() for each in images(160)]
    boxes, scores = TorchBackend(detector, "cpu")(*batch)
    for index, stock in enumerate(StockDetector(detector, card, "cpu")(*batch)):
        ours = card.detections(boxes[index], scores[index], (160, 160))
        # Stock suppresses before it clips, so only boxes away from the border are sure to agree.
        inner = stock.select(((stock.boxes > 24) & (stock.boxes < 136)).all(axis=1))
        assert len(inner.scores) > 10
        assert np.abs(inner.boxes[:, None] - ours.boxes).max(axis=2).min(axis=1).max() < 0.01


def test_unknown_names_are_refused():
    with pytest.raises(InputError, match="Did you mean 'resnet50'"):
        build("resnet_50")
    with pytest.raises(InputError, match="Choose from rgb"):
        build(fusion="sum")


def test_unreachable_weights_are_an_error_not_random_weights(monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr(timm.models._builder, "load_state_dict_from_hf", offline)
    with pytest.raises(RgbtError, match=r"no route[\s\S]*backbone_weights"):
        build("resnet18", pretrained=True)


def test_backbone_weights_from_a_file(tmp_path):
    from pipelines.models.checkpoint import save_weights

    source = timm.create_model("resnet18")
    save_weights(source.state_dict(), tmp_path / "model.safetensors")
    detector = build("resnet18", True, backbone_weights=str(tmp_path / "model.safetensors"))
    assert torch.equal(detector.backbone.layer4[1].conv2.weight, source.layer4[1].conv2.weight)


def test_a_model_that_overflows_float16_runs_in_float32(monkeypatch, capfd):
    detector = build(fusion="rgb").eval()
    with torch.no_grad():
        detector.backbone.bn1.weight.fill_(1e3)
        detector.backbone.layer1[0].conv1.weight.mul_(1e3)
    pixels = np.random.default_rng(0).integers(0, 255, (1, 64, 64, 4), np.uint8)
    _, expected = TorchBackend(detector, "cpu")(pixels[..., :3], pixels[..., 3:])
    monkeypatch.setattr("pipelines.inference.backends.pytorch.inference_dtype", lambda device: torch.float16)
    _, scores = TorchBackend(detector, "cpu")(pixels[..., :3], pixels[..., 3:])
    np.testing.assert_allclose(scores, expected, atol=1e-3)
    assert "overflows float16" in capfd.readouterr().err
