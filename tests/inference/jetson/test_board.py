from concurrent.futures import ThreadPoolExecutor

import pytest

from pipelines.errors import InputError, RgbtError
from pipelines.files import file_digest
from pipelines.inference.jetson.board import Board, find_board
from pipelines.spec import load_spec
from tests.jetson_stand_in import HOST, jetson, served_board, wait_for  # noqa: F401

# ruff: noqa: F811


@pytest.fixture
def network(tmp_path):
    path = tmp_path / """my "runs" it's $(true)""" / "a b.onnx"
    path.parent.mkdir()
    path.write_bytes(bytes(range(256)) * 1000)
    return path


@pytest.fixture
def logs(shared):
    return lambda name: next((shared / "reference" / "trtexec").glob(f"*{name}*.log")).read_text()


@pytest.mark.parametrize(
    ("device", "log", "median", "p95", "compute", "version", "transfers"),
    [
        ("tx2", "build-pass", 90.3035, None, 90.0183, "8.2.1", True),
        ("xavier", "nano-summary", 10.7972, 10.949, 10.1851, "8.5.2", True),
        ("orin", "no-transfers", 3.14062, 3.14771, 3.14062, "10.3.0", False),
    ],
)
def test_real_logs_over_ssh(jetson, network, logs, device, log, median, p95, compute, version, transfers):
    jetson.become(device, logs(log))
    transcript = find_board(device, HOST).measure(network, "fp16")
    row = transcript.row(file_digest(network))
    assert (row["median_ms"], row["p95_ms"], row["compute_ms"]) == (median, p95, compute)
    assert (row["tensorrt"], row["with_transfers"], row["network_only"]) == (version, transfers, True)
    assert row["backend"] == "trtexec fp16 (network only)"
    assert [transcript.hardware()[key] for key in ("power_mode", "power_mode_id")] == ["MODE_15W_6CORE", 2]
    assert (jetson.root / "received.onnx").read_bytes() == network.read_bytes()
    assert "--fp16" in jetson.calls[0]
    assert not list((jetson.root / "tmp").iterdir())


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("unsupported-op", "No importer registered for op: Round"),
        ("no-summary", "no performance summary"),
        ("head-only", "stopped before its verdict"),
    ],
)
def test_a_log_without_figures_gives_none(jetson, network, logs, log, message):
    jetson.become("xavier", logs(log))
    transcript = Board("xavier", HOST).measure(network, "fp32")
    with pytest.raises(RgbtError, match=message):
        transcript.row(file_digest(network))
    assert "--fp16" not in jetson.calls[0]


@pytest.mark.parametrize(("actual", "message"), [("orin", "--device orin"), ("nano", "Jetson Nano")])
def test_the_wrong_board_runs_nothing(jetson, network, actual, message):
    jetson.become(actual)
    with pytest.raises(InputError, match=message):
        find_board("xavier", HOST)
    Board("xavier", HOST).measure(network, "fp16")
    assert jetson.calls == []


def test_a_board_without_trtexec(jetson):
    (jetson.root / "trtexec").unlink()
    with pytest.raises(InputError, match=r"has no .*trtexec"):
        find_board("xavier", HOST)


def test_a_dropped_connection_gives_no_figure_and_leaves_nothing(jetson, network):
    (jetson.root / "hang").touch()
    with ThreadPoolExecutor(1) as pool:
        measuring = pool.submit(Board("xavier", HOST).measure, network, "fp16")
        try:
            wait_for((jetson.root / "hanging").exists)
            jetson.drop_connections()
            with pytest.raises(RgbtError, match="the connection dropped"):
                measuring.result(60)
            wait_for(lambda: not list((jetson.root / "tmp").iterdir()))
        finally:
            (jetson.root / "hang").unlink()


def test_a_refused_login_shows_what_ssh_said(jetson):
    with pytest.raises(RgbtError, match=r"(?s)connection failed.*Permission denied"):
        find_board("xavier", f"no-such-user@{HOST}")


def test_this_machine_is_used_if_it_is_the_board(jetson, network, monkeypatch):
    assert find_board("xavier", None) is None
    for name, value in jetson.environment.items():
        monkeypatch.setenv(name, value)
    assert find_board("orin", None) is None
    assert find_board("xavier", HOST, prefer_host=True).host == HOST
    board = find_board("xavier", HOST)
    assert board.host is None
    assert board.measure(network, "fp16").row(file_digest(network))["fps"] == 25


@pytest.mark.parametrize("host", ["-v", "my board", "it's", ""])
def test_a_host_must_look_like_one(host):
    with pytest.raises(InputError, match="not an ssh destination"):
        load_spec(None, {"bench.hosts.xavier": host})
