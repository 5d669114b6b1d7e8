import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from pipelines.errors import InputError, RgbtError
from pipelines.files import check_format, fingerprint
from pipelines.isolated import Isolated
from tests.jetson_stand_in import wait_for


def test_a_result_and_the_environment():
    with Isolated(os.getenv, {"key": "SHARE"}, {"SHARE": "two cores"}) as child:
        assert child.result() == "two cores"


def test_an_error_keeps_its_kind():
    child = Isolated(check_format, {"path": "a.json", "found": 9, "supported": 1})
    with child, pytest.raises(InputError, match="newer than"):
        child.result()


def test_a_crash_shows_the_end_of_the_log():
    with Isolated(fingerprint, {}) as child, pytest.raises(RgbtError, match="TypeError"):
        child.result()


def idle():
    time.sleep(120)


def test_the_child_dies_with_its_parent(tmp_path):
    code = "from tests.test_isolated import *; child = Isolated(idle, {}); print(flush=True); child.result()"
    options = {"cwd": Path(__file__).parents[1], "env": {**os.environ, "TMPDIR": str(tmp_path)}}
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, **options) as parent:
        parent.stdout.readline()
        (child,) = psutil.Process(parent.pid).children()
        parent.kill()
    wait_for(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    assert not list(tmp_path.iterdir())
