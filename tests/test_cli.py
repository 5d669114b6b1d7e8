import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import pipelines
from pipelines import RgbtError, __version__
from rgbt_cli.app import COMMANDS, app
from rgbt_cli.console import show_table
from rgbt_cli.failures import explained
from rgbt_cli.options import Shared


def imported_by(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_help_loads_no_heavy_library():
    assert not imported_by("import rgbt_cli.app") & {"numpy", "torch", "cv2", "pydantic", "rich"}


def test_the_light_stages_load_no_pytorch():
    loaded = imported_by("from pipelines import check, register, split, predict, status, run, Predictor")
    assert not loaded & {"torch", "mmdet", "mmengine"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_takes_the_shared_options(rgbt, command):
    shown = rgbt(command, "--help").out
    assert all(flag in shown for flag in ("--spec", "--workspace", "--set", "--json"))


def test_bad_input_exits_2_with_one_json_object(rgbt):
    done = rgbt("train", "--set", "train.epocs=3", "--json")
    assert done.status == 2
    assert "did you mean 'epochs'" in done.json["error"] and "Traceback" not in done.err


def test_nothing_trains_by_surprise(rgbt):
    done = rgbt("eval")
    assert done.status == 2 and "rgbt train" in done.err


def test_it_works_beside_another_pipelines_package(tmp_path):
    (tmp_path / "pipelines").mkdir()
    (tmp_path / "pipelines" / "__init__.py").write_text("raise SystemExit('the wrong one')")
    command = Path(sys.executable).with_name("rgbt")
    assert subprocess.check_output([command, "--version"], cwd=tmp_path, text=True) == f"rgbt {__version__}\n"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (ImportError("libGL.so.1: cannot open shared object file"), "apt-get install libgl1"),
        (
            OSError(errno.ENOSPC, "No space left on device", "state.pt"),
            "state.pt: No space.*\nFree some space",
        ),
        (OSError(errno.EROFS, "Read-only file system", "workspace"), "choose a writable folder"),
        (MemoryError(), "Out of memory"),
    ],
)
def test_faults_of_the_machine_name_a_remedy(fault, message):
    with pytest.raises(RgbtError, match=message), explained():
        raise fault


def test_doctor_tries_each_part(rgbt):
    parts = rgbt("doctor", "--json").json["parts"]
    assert parts["PyTorch and MMDetection"]["usable"] and parts["ONNX Runtime"]["usable"]
    assert all(part["remedy"] for part in parts.values() if not part["usable"])


def test_the_list_of_commands_is_not_cut_short(rgbt):
    assert "..." not in rgbt("-h").out.partition("Commands:")[2]
    assert "--epochs" in rgbt("train", "-h").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --epoch 3 --json", "--epochs"),
        ("train --epochs three --json", "--epochs"),
        ("export --json", "--out"),
        ("evaluate --json", "evaluate"),
        ("--json --workspace w status", "rgbt status --json --workspace w"),
        ("check --data my rig --json", "No option takes rig"),
        ("check --rgb absent.mp4 --json", "--rgb absent.mp4: does not exist"),
        ("check --workspace experiment.yaml --json", "--workspace experiment.yaml: is a file"),
        ("train --preset smal --json", "The command line: unknown preset"),
    ],
)
def test_a_wrong_command_line_is_named_in_one_json_object(rgbt, arguments, message):
    Path("experiment.yaml").write_text("preset: small")
    done = rgbt(*arguments.split())
    assert (done.status, set(done.json)) == (2, {"error", "remedy"})
    assert message in done.json["error"] and message in done.err


def test_a_fault_in_the_file_is_the_files_whatever_the_flags(rgbt):
    Path("experiment.yaml").write_text("preset: smal")
    assert rgbt("train", "--epochs", 3, "--json").json["error"].startswith("experiment.yaml: ")


def test_other_frames_do_not_inherit_the_specs_labels(tmp_path):
    own, other, path = tmp_path / "own", tmp_path / "other", tmp_path / "spec.yaml"
    own.mkdir(), other.mkdir()
    path.write_text("data: {root: own, annotations: a.json, pair_table: b.csv, split_file: c.json}")

    def companions(**options):
        data = Shared(path, **options).load().data
        return [each and each.name for each in (data.annotations, data.pair_table, data.split_file)]

    assert companions() == companions(data=own) == ["a.json", "b.csv", "c.json"]
    assert companions(data=other) == companions(settings=["data.root=other"]) == [None] * 3
    assert companions(rgb=other, settings=["data.annotations=a.json"]) == ["a.json", None, None]
    path.write_text("data: {annotations: a.json}")
    assert companions(data=other) == ["a.json", None, None]


def test_ctrl_c_says_what_to_do(rgbt, monkeypatch):
    def interrupted(spec):
        raise KeyboardInterrupt

    monkeypatch.setattr("pipelines.stages.check.check", interrupted)
    done = rgbt("check", "--json")
    assert done.status == 130 and "same command again" in done.json["remedy"]


def test_a_full_disk_is_named_behind_a_librarys_own_error():
    def fail(number):
        try:
            raise OSError(number, os.strerror(number))
        finally:
            raise RuntimeError("Cannot write the header again")

    with pytest.raises(RgbtError, match="Free some space"), explained():
        fail(errno.ENOSPC)
    with pytest.raises(RuntimeError), explained():
        fail(errno.ENOENT)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_result_that_cannot_be_written_is_one_error(tmp_path, flags):
    command = [sys.executable, "-m", "rgbt_cli", "status", "--workspace", tmp_path, *flags]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 2 and "No space" in done.stderr


@pytest.mark.parametrize(("options", "status"), [((), 0), (("--device", "cuda:99"), 2)])
def test_a_command_that_loads_pytorch_ends_cleanly_with_its_status(trained, options, status):
    quick = "--no-memory", "--set", "bench.seconds=0", "--workspace", trained.folder.parents[1]
    command = [sys.executable, "-m", "rgbt_cli", "bench", *quick, *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status and "leaked" not in done.stderr
    assert "cuda:99" in done.stderr if status else "Saved in" in done.stdout


def completions(line):
    words = {"COMP_WORDS": line, "COMP_CWORD": str(len(f"{line}x".split()) - 1)}
    return (
        CliRunner()
        .invoke(app, prog_name="rgbt", env={"_RGBT_COMPLETE": "complete_bash", **words})
        .stdout.split()
    )


def test_the_shell_completes_values_and_runs(tmp_path):
    from pipelines.models.fusion import OPERATORS
    from pipelines.spec import PRESETS

    assert set(completions("rgbt train --fusion ")) == set(OPERATORS)
    assert set(completions("rgbt run --preset ")) == {path.stem for path in PRESETS.glob("*.yaml")}
    for name in ("add-1", "mul-2"):
        (tmp_path / "runs" / name).mkdir(parents=True)
        (tmp_path / "runs" / name / "manifest.json").touch()
    assert completions(f"rgbt export --workspace {tmp_path} --run ") == ["add-1", "mul-2"]
    assert completions(f"rgbt compare --workspace {tmp_path} add-1 m") == ["mul-2"]


def test_tables_carry_no_trailing_spaces(capsys):
    show_table("Title", ["Stage", "Why"], [["check", ""], ["train", "a long reason"]])
    lines = capsys.readouterr().out.splitlines()
    assert lines[-2:] == [" check", " train   a long reason"]


def test_the_python_names_can_be_discovered():
    assert {"Predictor", "train", "load_spec"} <= set(dir(pipelines))
