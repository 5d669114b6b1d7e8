import pytest
import timm
from huggingface_hub import constants as hub

from pipelines.models.backbones import build_backbone
from pipelines.spec.model import ModelSpec


@pytest.mark.parametrize("name", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
@pytest.mark.parametrize(("asked", "used"), [(30, 30), (1_500_000_000, 86_400)])
def test_a_mirrors_time_out_is_cut_to_one_that_sockets_take(monkeypatch, name, asked, used):
    create, seen = timm.create_model, []

    def download(model, pretrained, **options):
        seen.append(getattr(hub, name))
        return create(model, **options)

    monkeypatch.setattr(hub, name, asked)
    monkeypatch.setattr(timm, "create_model", download)
    build_backbone(ModelSpec(backbone="resnet10t"), pretrained=True)
    assert seen == [used]
