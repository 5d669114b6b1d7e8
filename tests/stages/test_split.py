import json
import shutil

import pytest

from pipelines.errors import InputError
from pipelines.stages.split import load_split, split, staleness
from tests.data.building import BOX, coco, picture, spec_for, write, write_pairs


def labelled(root, ids):
    write_pairs(root, ids)
    write(root / "labels.json", coco({f"{name}.png": [BOX] for name in ids}))
    return root


def test_the_command_writes_the_ids(rgbt, tmp_path):
    root = labelled(tmp_path / "data", range(20))
    write_pairs(root, ["unlabelled"])
    result = rgbt("split", "--data", root, "--json").json
    lists = json.loads((tmp_path / "workspace/split/split.json").read_text())
    assert [result[name] for name in ("train", "val", "test")] == [14, 2, 4]
    assert sorted(lists["train"] + lists["val"] + lists["test"], key=int) == list(map(str, range(20)))
    assert "Unchanged" in rgbt("split", "--data", root).out


def test_test_pairs_stay_through_additions_renames_and_trials(tmp_path):
    root = labelled(tmp_path, range(0, 60, 2))
    spec = spec_for(root)
    first = load_split(spec)
    assert staleness(spec) is None
    assert load_split(spec.changed({"split.seed": 1})).test != first.test
    labelled(root, range(80))
    assert staleness(spec) == "the data changed"
    second = load_split(spec)
    assert set(first.test) < set(second.test) and set(first.train) < set(second.train)
    assert abs(len(second.test) - 16) <= 2

    for path in root.glob("*/*.png"):
        path.rename(path.with_stem(f"{999 - int(path.stem)}"))
    write(root / "labels.json", coco({f"{999 - name}.png": [BOX] for name in range(80)}))
    assert {999 - int(name) for name in load_split(spec).test} == set(map(int, second.test))


def test_other_data_in_the_workspace_neither_inherits_nor_erases(tmp_path):
    one, other = labelled(tmp_path / "one", range(20)), labelled(tmp_path / "other", range(30))
    for name in range(30):
        write(other / f"rgb/{name}.png", picture(f"other {name}"))
    alone = load_split(spec_for(other))
    first = load_split(spec_for(one))
    assert load_split(spec_for(other, {"workspace": one / ".workspace"})) == alone
    labelled(one, range(40))
    assert set(first.test) < set(load_split(spec_for(one)).test)


def test_a_kill_after_the_history_was_written_gives_the_same_split(tmp_path):
    spec = spec_for(labelled(tmp_path, range(20)))
    first = load_split(spec)
    (spec.workspace / "split/manifest.json").unlink()
    assert load_split(spec) == first
    shutil.rmtree(spec.workspace)
    assert load_split(spec) == first


def test_a_supplied_file_is_used_as_it_is(tmp_path):
    lists = {"train": ["0", "1"], "val": ["2"], "test": ["3"]}
    write(labelled(tmp_path, range(5)) / "split.json", lists)
    found = load_split(spec_for(tmp_path, {"split.seed": 5}))
    assert ([found.train, found.val, found.test], found.left_out) == (list(lists.values()), ["4"])
    write(tmp_path / "split.json", {**lists, "test": ["3", "0"]})
    with pytest.raises(InputError, match="'0' is in both train and test"):
        split(spec_for(tmp_path))
    write(tmp_path / "split.json", "{")
    with pytest.raises(InputError, match="not valid JSON"):
        split(spec_for(tmp_path, skip_problems=True))


def test_test_pairs_alone_train_only_after_a_resplit(tmp_path):
    spec = spec_for(labelled(tmp_path, [f"test/{name}" for name in range(5)]))
    assert split(spec)["test"] == len(load_split(spec, need_train=False).test) == 5
    with pytest.raises(InputError, match=r"split\.resplit=true"):
        load_split(spec)
    assert len(load_split(spec.changed({"split.resplit": True})).train) == 3


def test_sequences_from_a_pattern(tmp_path):
    root = labelled(tmp_path, [f"{name}_{number}" for name in "abcde" for number in range(3)])
    found = load_split(spec_for(root, sequence_pattern="^(.+)_"))
    assert len(found.test) == 3 and len({name[0] for name in found.test}) == 1
