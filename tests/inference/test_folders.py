import pytest

from pipelines.errors import InputError
from pipelines.inference.folders import locate_model, read_trained_on
from tests.stages.blobs import write_data, write_run


def test_a_model_is_a_runs_name_or_a_folder(tmp_path, monkeypatch):
    workspace = tmp_path / "workspace"
    run = write_run(workspace, write_data(tmp_path / "data"), "warm")
    (tmp_path / "bundle").mkdir()
    (tmp_path / "bundle/bundle.json").touch()
    monkeypatch.setenv("HOME", str(tmp_path))
    assert locate_model(workspace, "warm") == locate_model(tmp_path, run.folder) == run.folder
    assert locate_model(workspace, "~/bundle") == tmp_path / "bundle"
    with pytest.raises(InputError, match=r"Nor is cold a bundle.\nCompleted runs: warm"):
        locate_model(workspace, "cold")


@pytest.mark.parametrize("content", ["5", '"digest"', "[[]]"])
def test_a_damaged_list_of_digests_is_named(tmp_path, content):
    (tmp_path / "trained-on.json").write_text(content)
    with pytest.raises(InputError, match="not a list of digests"):
        read_trained_on(tmp_path)
