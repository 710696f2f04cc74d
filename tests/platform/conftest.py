"""Real programs in processes of their own. Every server is started here, on loopback."""

import os
import random
import shlex
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

HOST = "127.0.0.1"
PATIENCE_S = 300
FOREIGN = ("AWS_", "DVC_", "GIT_", "MLFLOW_", "PG", "RAY_", "SPANFUSE_HOME")
QUIET = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "DVC_NO_ANALYTICS": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "RAY_USAGE_STATS_ENABLED": "0",
}


class Machine:
    def __init__(self, folder, environment):
        self.folder, self.environment, self._taken = folder, environment, set()

    def run(self, command, cwd=None, status=0, **options):
        """Returns all that the command printed."""
        with self.start(command, cwd, **options) as process:
            assert process.wait(PATIENCE_S) == status, process.log.read_text()
        return process.log.read_text()

    @contextmanager
    def start(self, command, cwd=None, user=None, **environment):
        log = self.folder / f"{time.monotonic_ns()}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                shlex.split(command) if isinstance(command, str) else command,
                cwd=cwd or self.folder,
                env=self.environment | {name: str(value) for name, value in environment.items()},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                user=user,
            )
        process.log = log
        try:
            yield process
        finally:
            self.kill(process)

    @contextmanager
    def serve(self, command, port, cwd=None, **options):
        with self.start(command, cwd, **options) as server:
            self.wait(server, lambda: port in (place.port for place in self.listening(server)))
            yield server
            assert {place.ip.removeprefix("::ffff:") for place in self.listening(server)} <= {HOST}

    def wait(self, process, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert process.poll() is None and time.monotonic() < deadline, process.log.read_text()
            time.sleep(0.1)

    def kill(self, process):
        for member in self.family(process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()

    def family(self, process):
        if process.poll() is not None:
            return []
        head = psutil.Process(process.pid)
        return [head, *head.children(recursive=True)]

    def listening(self, process):
        ours = {member.pid for member in self.family(process)}
        return [one.laddr for one in psutil.net_connections("tcp") if one.status == "LISTEN" and one.pid in ours]

    def port(self):
        """Below those that the system gives to outgoing connections, which could take it before the server does."""
        while True:
            port = random.SystemRandom().randrange(20_000, 30_000)
            with suppress(OSError), socket.create_server((HOST, port)):
                if port not in self._taken:
                    self._taken.add(port)
                    return port

    def need(self, program):
        if not (found := shutil.which(program, path=self.environment["PATH"])):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed; .ci/run installs it")
        return found

    def commit(self, folder):
        for command in ("git init --quiet", "git add .", "git commit --quiet --message state"):
            self.run(command, folder)
        return self.run("git rev-parse HEAD", folder).strip()


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """Its proxy forwards nothing, and any request for the outside world fails the tests that it came from."""
    folder, escaped = tmp_path_factory.mktemp("machine"), []

    class Refusal(socketserver.StreamRequestHandler):
        def handle(self):
            escaped.append(self.rfile.readline())

    with socketserver.TCPServer((HOST, 0), Refusal) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"http://{HOST}:{proxy.server_address[1]}"
        own = {key: value for key, value in os.environ.items() if not key.startswith(FOREIGN)}
        own = {key: value for key, value in own.items() if not key.lower().endswith("_proxy")}
        own |= {"http_proxy": address, "https_proxy": address, "no_proxy": f"{HOST},localhost"}
        own |= {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
        own |= {name: str(folder / name) for name in ("DVC_SITE_CACHE_DIR", "DVC_GLOBAL_CONFIG_DIR")}
        own["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), own["PATH"]])
        yield Machine(folder, own | QUIET)
        proxy.shutdown()
    assert not escaped


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[2]


@pytest.fixture(scope="module")
def checkout(machine, root):
    """A new repository with the files that a clone of this one would have."""
    folder = machine.folder / "checkout"
    for name in machine.run("git ls-files -z --cached --others --exclude-standard", root).split("\0"):
        if ((root / name).is_file() or (root / name).is_symlink()) and not name.endswith("dvc.lock"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, folder / name, follow_symlinks=False)
    machine.commit(folder)
    return folder


@pytest.fixture(scope="module")
def study(machine):
    machine.run("spanfuse init 'mon étude'")
    return machine.folder / "mon étude"
