import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

SHARED = Path(__file__).resolve().parents[2] / "shared"
TINY = {
    "preset": "demo",
    "model.backbone": "resnet_mini",
    "model.input_wh": [160, 128],
    "train.device": "cpu",
}


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real data in ../shared")
    return SHARED


@pytest.fixture
def rgbt(tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder. Gives `status`, `out`, `err` and `json`."""
    from rgbt_cli.app import app

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        done = CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)
        parsed = json.loads(done.stdout) if "--json" in arguments and done.stdout else None
        return SimpleNamespace(status=done.exit_code, out=done.stdout, err=done.stderr, json=parsed)

    return call


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """A small unregistered, labelled demo scene. Read-only."""
    from pipelines.data.scene import write_scene

    folder = tmp_path_factory.mktemp("scene")
    write_scene(folder, pairs=60)
    return folder


@pytest.fixture(scope="session")
def trained(scene, tmp_path_factory):
    """A tiny BGF + gate run, trained just long enough to detect something. Its workspace is shared."""
    from pipelines import load_spec, train
    from pipelines.runs import find_run

    workspace = tmp_path_factory.mktemp("trained")
    settings = {"model.fusion": "bgf", "model.gate": True, "train.epochs": 20}
    train(load_spec(None, {**TINY, **settings, "workspace": workspace, "data.root": scene}))
    return find_run(workspace)


@pytest.fixture(scope="session")
def bundle(trained, tmp_path_factory):
    """`trained` exported for a TX2, so it also holds the board runner. Read-only."""
    from pipelines import export

    folder = tmp_path_factory.mktemp("bundle")
    export(trained.spec, folder, trained, target="tx2")
    return folder
