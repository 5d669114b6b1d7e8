import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines import InputError, load_spec
from pipelines.runs import Run
from pipelines.spec.yaml_text import parse_yaml

CLEAN = "data:\n  root: rig\n  classes: [car, no, 010]\npreset: small\ntrain:\n  lr: 1e-3\n"


def write(folder, text, encoding="utf-8"):
    (folder / "experiment.yaml").write_bytes(text.encode(encoding))
    return folder / "experiment.yaml"


@pytest.mark.parametrize(
    "text",
    [CLEAN, "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "  \n\n"), CLEAN + "model:\n"],
)
def test_a_spec_as_people_save_it(tmp_path, text):
    spec = load_spec(write(tmp_path, text))
    assert (spec.train.lr, spec.data.classes) == (0.001, ["car", "no", "010"])
    assert (spec.data.root, spec.workspace) == (tmp_path / "rig", tmp_path / "workspace")


def test_flags_beat_yaml_which_beats_the_preset(tmp_path):
    path = write(tmp_path, "preset: paper\ntrain: {epochs: 5, seed: 3, augment: {zoom: 2}}\n")
    train = load_spec(path, {"train.epochs": 7}).train
    assert (train.epochs, train.seed, train.batch_size, train.augment.zoom) == (7, 3, 2, 2)
    assert load_spec(path, {"preset": "small"}).train.augment.crop_wh is not None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: {epoch: 3}", "train: unknown key 'epoch'; did you mean 'epochs'"),
        ("modle: {}", "did you mean 'model'"),
        ("preset: tiny", "unknown preset 'tiny'"),
        ("preset: [a]", "unknown preset"),
        ("train: {epochs: 0}", "train.epochs"),
        ("train: {epochs: true}", "train.epochs"),
        ("train: 3", "train"),
        ("train: {augment: {camera_dropout: 0.6}}", r"camera_dropout: [^;]*0\.5\n"),
        ("train: {augment: {camera_dropout: [0.1, 0.6]}}", r"camera_dropout\.1: [^;]*0\.5\n"),
        ("split: {}\nsplit: {}", "line 2: 'split' is repeated"),
        ("a: !!python/object/apply:os.getcwd []", "line 1"),
        ("a: " + "[" * 5000, "nesting"),
        ("a: &a [1]\nb: [" + "*a," * 99 + "]", "aliases"),
        ("train: &a {augment: *a}", "contains itself"),
        ("#" * 2**21, "limit of 1 MiB"),
        ("", "expected keys"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_spec_names_the_file_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"experiment\.yaml.*{message}"):
        load_spec(write(tmp_path, text))


def test_another_encoding_is_refused(tmp_path):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load_spec(write(tmp_path, CLEAN, "utf-16"))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.sampled_from(["1e3", "1e-3", "010", "no", "1.", "null"]) | st.text() | st.integers(-99, 99))
)
def test_what_a_run_freezes_reads_back(values):
    from pipelines.spec.yaml_text import to_yaml

    assert parse_yaml(to_yaml(values), "") == values
    assert yaml.safe_load(to_yaml(values)) == values


def test_a_choice_that_equals_the_old_presets_survives_a_new_preset():
    given = {"train.batch_size": 16, "train.augment.zoom": 1.7, "model.input_wh": None, "train.seed": 3}
    changed = load_spec(None, given).changed({"train.epochs": 2}).changed({"preset": "paper"})
    assert changed == load_spec(None, {**given, "train.epochs": 2, "preset": "paper"})
    assert (changed.train.batch_size, changed.train.optimizer) == (16, "sgd")
    assert changed.changed({}) == changed != load_spec()


def test_a_leading_tilde_need_not_name_a_user(tmp_path):
    assert load_spec(write(tmp_path, "data: {root: ~old-rig}")).data.root == tmp_path / "~old-rig"


def test_a_frozen_spec_takes_nothing_from_todays_preset(tmp_path):
    frozen = load_spec(None, {"preset": "small"}).plain()
    del frozen["model"]["realign"], frozen["train"]["augment"]["polarity"]
    spec = Run(write(tmp_path, yaml.safe_dump(frozen)).rename(tmp_path / "spec.yaml").parent).spec
    assert (spec.model.realign, spec.train.augment.polarity, spec.model.channels) == (False, 0, 64)
