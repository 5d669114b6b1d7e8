import json
import subprocess
import sys

import pytest

from pipelines import InputError
from pipelines.workspace import Artifact, locked


def writes(**files):
    def build(folder):
        for name, text in files.items():
            (folder / name).write_text(text)
        return {"count": len(files)}

    return build


def test_reuse_needs_equal_settings_inputs_and_files(tmp_path):
    artifact, key = Artifact(tmp_path), ({"a": {"b": (1, 2)}}, {"images": "x"})
    assert artifact.ensure(*key, writes(one="1")) == {"count": 1, "reused": False}
    assert artifact.ensure(*key, None) == {"count": 1, "reused": True}
    assert artifact.stale({"a": {"b": 2}}, {"images": "y"}) == "a.b, images changed"
    (tmp_path / "one").write_text("")
    assert artifact.stale(*key) == "one is missing or was altered"


def test_only_its_own_files_are_deleted(tmp_path):
    Artifact(tmp_path).ensure({"v": 1}, {}, writes(old="1"))
    (tmp_path / "notes.txt").write_text("mine")
    Artifact(tmp_path).ensure({"v": 2}, {}, writes(new="2"))
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"new", "notes.txt", "manifest.json"}


def test_a_failed_build_keeps_the_old_artifact(tmp_path):
    Artifact(tmp_path).ensure({"v": 1}, {}, writes(old="1"))
    with pytest.raises(ZeroDivisionError):
        Artifact(tmp_path).ensure({"v": 2}, {}, lambda folder: 1 / 0)
    assert Artifact(tmp_path).stale({"v": 1}, {}) is None


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="format version 99 is newer"):
        Artifact(tmp_path).ensure({}, {}, None)


def test_a_second_command_waits_and_a_killed_one_frees_its_lock(tmp_path):
    code = (
        "import sys, pathlib; from pipelines.workspace import locked\n"
        "with locked(pathlib.Path(sys.argv[1])): print('held', flush=True); input()"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with locked(tmp_path):
        other = subprocess.Popen([sys.executable, "-c", code, tmp_path], text=True, **pipes)
        assert "Waiting for another rgbt command" in other.stderr.readline()
    assert other.stdout.readline() == "held\n"
    other.kill()
    other.communicate()
    assert Artifact(tmp_path).ensure({}, {}, writes())["reused"] is False


def test_a_users_file_of_the_same_name_is_never_overwritten(tmp_path):
    (tmp_path / "split.json").write_text("mine")
    for _ in range(2):
        with pytest.raises(InputError, match=r"split\.json: exists"):
            Artifact(tmp_path).ensure({}, {}, writes(**{"split.json": "ours"}))
    assert (tmp_path / "split.json").read_text() == "mine"


def test_files_left_by_a_kill_while_publishing_are_still_its_own(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Artifact, "complete", lambda *arguments: 1 / 0)
        Artifact(tmp_path).ensure({}, {}, writes(one="1"))
    Artifact(tmp_path).ensure({}, {}, writes(one="2"))
    assert {path.name for path in tmp_path.iterdir()} - {".lock"} == {"one", "manifest.json"}


def test_a_read_only_artifact_is_reused_without_a_lock(tmp_path, monkeypatch):
    Artifact(tmp_path).ensure({}, {}, writes(a="1"))
    (tmp_path / ".lock").unlink(missing_ok=True)
    # Permissions do not bind root, who often runs the tests.
    monkeypatch.setattr("os.access", lambda path, mode: False)
    assert Artifact(tmp_path).ensure({}, {}, writes(a="2"))["reused"]
    assert not (tmp_path / ".lock").exists()
