import pytest

from pipelines.errors import InputError
from pipelines.inference.outputs import OutputFolder


def write(folder, files, command="predict"):
    with OutputFolder(folder).writing(command, [name.partition("/")[0] for name in files]) as scratch:
        for name, text in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)


def test_only_its_own_earlier_files_are_replaced(tmp_path):
    write(tmp_path, {"a.json": "1", "pictures/old.jpg": "1"})
    (tmp_path / "pictures/mine.jpg").write_text("mine")
    write(tmp_path, {"a.json": "2", "pictures/new.jpg": "2"})
    assert sorted(path.name for path in (tmp_path / "pictures").iterdir()) == ["mine.jpg", "new.jpg"]
    with pytest.raises(InputError, match=r"mine\.jpg"):
        write(tmp_path, {"a.json": "3", "pictures/mine.jpg": "3"})
    assert [(tmp_path / name).read_text() for name in ("a.json", "pictures/mine.jpg")] == ["2", "mine"]


@pytest.mark.parametrize("name", ["a.json", "manifest.json"])
def test_a_users_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        write(tmp_path, {"a.json": "1"})
    assert (tmp_path / name).read_text() == "mine"


def test_another_commands_folder_is_refused(tmp_path):
    write(tmp_path, {"model.onnx": "1"}, "export")
    with pytest.raises(InputError, match="not written by `rgbt predict`"):
        write(tmp_path, {"a.json": "1"})


def test_a_failure_keeps_the_earlier_result(tmp_path):
    write(tmp_path, {"a.json": "1"})
    with pytest.raises(KeyboardInterrupt), OutputFolder(tmp_path).writing("predict", ["a.json"]) as scratch:
        (scratch / "a.json").write_text("half")
        raise KeyboardInterrupt
    assert (tmp_path / "a.json").read_text() == "1"
    assert not scratch.exists()


def test_a_kill_while_publishing_can_be_rerun(tmp_path):
    (tmp_path / ".partial-predict").mkdir()
    (tmp_path / ".partial-predict/b.json").write_text("not yet moved")
    (tmp_path / "a.json").write_text("moved")
    write(tmp_path, {"a.json": "2"})
    assert {path.name for path in tmp_path.iterdir()} - {".lock"} == {"a.json", "manifest.json"}
