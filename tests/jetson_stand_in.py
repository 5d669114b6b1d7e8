"""A stand-in Jetson behind a real sshd on loopback. All of it lives in the test's own folders."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

HOST = "stand-in"
CHIPS = {
    "tx2": ("nvidia,quill\0nvidia,tegra186\0", "quill\0"),
    "xavier": ("nvidia,galen\0nvidia,jetson-xavier\0nvidia,tegra194\0", "Jetson-AGX\0"),
    "orin": ("nvidia,p3767-0003\0nvidia,tegra234\0", "NVIDIA Orin Nano Developer Kit\0"),
    "nano": ("nvidia,jetson-nano\0nvidia,tegra210\0", "NVIDIA Jetson Nano Developer Kit\0"),
}
MADE_UP_LOG = """\
[01/01/2025-00:00:00] [I] Throughput: 26 qps
[01/01/2025-00:00:00] [I] Latency: min = 39 ms, max = 45 ms, median = 40 ms, percentile(95%) = 42.5 ms
[01/01/2025-00:00:00] [I] H2D Latency: min = 1 ms, max = 2 ms, median = 1 ms, percentile(95%) = 2 ms
&&&& PASSED TensorRT.trtexec [TensorRT v8502] # trtexec
"""
# Like the real one, it refuses an option that its version lacks.
TRTEXEC = """#!/bin/sh
kit=$PWD
cd -- "$(dirname -- "$0")" || exit 1
known="--onnx --fp16 --warmUp --duration --iterations --percentile $(cat workspace-option)"
[ "$1" = --help ] && echo "$known" && exit 0
for option; do
    case " $known " in
        *" ${option%%=*} "*) ;;
        *) printf '[E] Unknown option: %s\\n&&&& FAILED\\n' "$option"; exit 1;;
    esac
    case $option in --onnx=*) cp "$kit/${option#*=}" received.onnx || exit 1;; esac
done
echo "$*" >>calls
cat replay.log
while [ -e hang ]; do echo building || exit 1; : >hanging; sleep 0.05; done
! grep -q '^&&&& FAILED' replay.log
"""
NVPMODEL = "#!/bin/sh\nprintf 'NV Fan Mode:quiet\\nNV Power Mode: MODE_15W_6CORE\\n2\\nNVPM ERROR: 13\\n'\n"


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


class StandIn:
    def __init__(self, folder):
        self.root = folder / "the board's $HOME; root"
        self.sshd = None
        self.environment = {
            "RGBT_BOARD_ROOT": str(self.root),
            "RGBT_TRTEXEC": str(self.root / "trtexec"),
            "TMPDIR": str(self.root / "tmp"),
        }

    def become(self, board, log=MADE_UP_LOG):
        shutil.rmtree(self.root, ignore_errors=True)
        script(self.root / "trtexec", TRTEXEC)
        script(self.root / "bin" / "nvpmodel", NVPMODEL)
        for name, text in zip(("compatible", "model"), CHIPS[board], strict=True):
            script(self.root / "proc" / "device-tree" / name, text)
        (self.root / "tmp").mkdir()
        (self.root / "replay.log").write_text(log)
        (self.root / "workspace-option").write_text("--workspace" if board == "tx2" else "--memPoolSize")

    @property
    def calls(self):
        return (self.root / "calls").read_text().splitlines() if (self.root / "calls").exists() else []

    def drop_connections(self):
        for session in psutil.Process(self.sshd.pid).children(recursive=True):
            if session.name().startswith("sshd"):
                session.kill()


@contextmanager
def serving(board, folder):
    """Start sshd, and yield a PATH whose `ssh` can reach nothing else."""
    sshd, ssh = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin"), shutil.which("ssh")
    if not (sshd and ssh):
        pytest.skip("needs OpenSSH's server and client")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = {**board.environment, "HOME": folder, "PATH": f"{board.root}/bin:/usr/bin:/bin"}
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "PidFile none\nStrictModes no\nAuthenticationMethods publickey\nPermitUserRC no\nUsePAM no\n"
        + "SetEnv "
        + " ".join(f'"{name}={value}"' for name, value in variables.items())
    )
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "ssh_config").write_text(
        f"HostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityFile {folder}/user\n"
        f"BatchMode yes\nIdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {folder}/known_hosts\n"
    )
    script(
        folder / "bin" / "ssh", f'#!/bin/sh\nexec {shlex.join([ssh, "-F", f"{folder}/ssh_config"])} "$@"\n'
    )
    command = [sshd, "-D", "-e", "-f", str(folder / "sshd_config")]
    if os.geteuid() == 0 and not Path("/run/sshd").is_dir():
        # Root's sshd insists on this folder, so it gets a /run of its own.
        private = 'mount -t tmpfs none /run && mkdir /run/sshd && exec "$@"'
        command = ["unshare", "--mount", "sh", "-c", private, "sh", *command]
    with (
        (folder / "sshd.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as board.sshd,
    ):
        try:
            wait_for(lambda: board.sshd.poll() is not None or "listening" in Path(log.name).read_text())
            if board.sshd.poll() is not None:
                pytest.skip(
                    f"sshd cannot start here (as root it needs /run/sshd): {Path(log.name).read_text()}"
                )
            yield f"{folder}/bin:{os.environ['PATH']}"
        finally:
            board.sshd.terminate()


def wait_for(condition, seconds=60):
    for _ in range(seconds * 20):
        if condition():
            return
        time.sleep(0.05)
    raise TimeoutError


@pytest.fixture(scope="module")
def served_board(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ssh")
    board = StandIn(folder)
    with serving(board, folder) as path:
        yield board, path


@pytest.fixture
def jetson(served_board, monkeypatch):
    """A Xavier at `HOST`. This machine is no board, even if it really is one."""
    board, path = served_board
    board.become("xavier")
    monkeypatch.setenv("PATH", path)
    monkeypatch.setenv("RGBT_BOARD_ROOT", str(board.root / "nowhere"))
    return board
