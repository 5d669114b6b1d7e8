"""What a released version wrote must open whole in this one."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from pipelines.workspace import FORMAT_VERSION

VERSIONS = range(1, FORMAT_VERSION + 1)


@pytest.fixture(params=VERSIONS)
def expected(request, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"version-{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return json.loads((tmp_path / "expected.json").read_text())


def test_the_run_and_the_bundle_score_as_they_did(rgbt, expected, tmp_path):
    assert expected["ap50"] > 0.2
    assert rgbt("eval", "--json").json["ap"] == pytest.approx(expected["ap"], abs=0.005)
    shutil.rmtree(tmp_path / "workspace/runs" / expected["run"] / "eval")
    for model in ([], ["--model", "bundle"]):
        assert rgbt("eval", "--json", *model).json["ap"] == pytest.approx(expected["ap"], abs=0.005)
    assert rgbt("predict", "--model", "bundle", "--out", "found", "--json").json["pairs"] == 30


def test_the_workspace_is_not_trained_again(rgbt, expected):
    trained = rgbt("train", "--json").json
    assert (trained["run"], trained["reused"]) == (expected["run"], True)
    assert rgbt("export", "--out", "again").status == 0
