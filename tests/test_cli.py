import errno
import subprocess
import sys
from pathlib import Path

import pytest

from pipelines import RgbtError, __version__
from rgbt_cli.app import COMMANDS
from rgbt_cli.failures import explained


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
